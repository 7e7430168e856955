package helm

import (
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/build/render"
	"fairlead.dev/internal/redact"
)

// Conceal adds the values of the revision's Secrets to secrets.
func (r *Release) Conceal(secrets *redact.Set) {
	for _, item := range r.Items {
		// The server refuses a Secret that cannot be folded, and quotes none of it.
		if folded, err := render.FoldStringData(item.Manifest); err == nil {
			secrets.Add(folded.SecretValues()...)
		}
	}
}

// Trace has derived check the revision's objects and hooks.
func (r *Release) Trace(derived *redact.Derived) {
	derived.AddPublic(r.Snapshot.ChartVersion, fmt.Sprint(r.Snapshot.Version))
	for _, item := range r.Items {
		helmrevision.TraceObject(derived, item.Manifest.Content())
	}
	for _, hook := range r.hooks {
		helmrevision.TraceManifests(derived, hook)
	}
}

// checkSecretNames keeps a password that has strayed into a name out of the inventory, which is written before the server can refuse it.
func (s *session) checkSecretNames(release *Release) error {
	if !s.secretInputs {
		return nil
	}
	for _, item := range release.Items {
		if _, recorded := s.Inventory[item.ID]; recorded {
			continue
		}
		badName := item.Group != rbacv1.GroupName && len(validation.IsDNS1123Subdomain(item.Name)) > 0
		badNamespace := item.Namespace != "" && len(validation.IsDNS1123Label(item.Namespace)) > 0
		if badName && !s.Derived.IsPublic(item.Name) || badNamespace && !s.Derived.IsPublic(item.Namespace) {
			return fmt.Errorf("%s: that is not a valid name", item)
		}
	}
	return nil
}
