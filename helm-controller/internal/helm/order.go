package helm

import (
	"cmp"
	"slices"

	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/depgraph"
)

// orderChildren sorts the objects of a chart whose Kustomizations and HelmReleases depend on each other. Helm updates them one by one.
func orderChildren(targets kube.ResourceList) {
	var children []*unstructured.Unstructured
	for _, info := range targets {
		if obj, ok := info.Object.(*unstructured.Unstructured); ok && depgraph.Spans(locationOf(info).GroupKind()) {
			children = append(children, obj)
		}
	}
	order := depgraph.OrderOf(children)
	if len(order) == 0 {
		return
	}
	turnOf := func(info *resource.Info) int {
		id := locationOf(info).ID
		if order.Turn(id) == depgraph.LastTurn && apply.StageOf(id.GroupKind()) < apply.StageWorkloads {
			return 0
		}
		return order.Turn(id)
	}
	slices.SortStableFunc(targets, func(a, b *resource.Info) int { return cmp.Compare(turnOf(a), turnOf(b)) })
}
