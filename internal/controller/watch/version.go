package watch

import "k8s.io/apimachinery/pkg/util/resourceversion"

// Older reports whether resourceVersion a surely precedes b, of the same
// resource. It is false for versions that cannot be ordered.
func Older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}
