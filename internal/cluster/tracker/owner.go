package tracker

import (
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
)

// Owner is the Kustomization or HelmRelease that has applied an object.
type Owner struct {
	types.NamespacedName
	// Install is the id of the Fairlead install that runs it. It is empty for the install in the object's own cluster.
	Install string
}

// IsOfAnotherInstall reports whether o is an owner that the install of us cannot ask, and must leave alone.
func (o Owner) IsOfAnotherInstall(us Owner) bool { return o.Name != "" && o.Install != us.Install }

// SeenBy names o in a message about us.
func (o Owner) SeenBy(us Owner) string {
	switch {
	case !o.IsOfAnotherInstall(us):
		return o.String()
	case o.Install == "":
		return o.String() + " of the Fairlead install in that cluster"
	}
	return o.String() + " of the Fairlead install " + o.Install
}

// OwnerLabels are the keys of the labels that name an object's owner.
type OwnerLabels struct {
	Name, Namespace, Install string
}

// The labels of the two kinds of owner.
var (
	KustomizationLabels = OwnerLabels{Name: kustomizev1.NameLabel, Namespace: kustomizev1.NamespaceLabel, Install: kustomizev1.InstallLabel}
	HelmReleaseLabels   = OwnerLabels{Name: helmv1.NameLabel, Namespace: helmv1.NamespaceLabel, Install: helmv1.InstallLabel}
)

// OtherKind returns the labels of the other kind of owner.
func (l OwnerLabels) OtherKind() OwnerLabels {
	if l == KustomizationLabels {
		return HelmReleaseLabels
	}
	return KustomizationLabels
}

// FieldManager is the one that this kind of owner writes as.
func (l OwnerLabels) FieldManager() string {
	if l == KustomizationLabels {
		return core.KustomizeFieldManager
	}
	return core.HelmFieldManager
}

// For returns the labels that mark an object as owner's.
func (l OwnerLabels) For(owner Owner) map[string]string {
	labels := map[string]string{l.Name: owner.Name, l.Namespace: owner.Namespace}
	if owner.Install != "" {
		labels[l.Install] = owner.Install
	}
	return labels
}

// OwnerIn reverses For.
func (l OwnerLabels) OwnerIn(labels map[string]string) Owner {
	if labels[l.Name] == "" {
		return Owner{}
	}
	return Owner{NamespacedName: types.NamespacedName{Namespace: labels[l.Namespace], Name: labels[l.Name]}, Install: labels[l.Install]}
}

// Removal returns the labels of a merge patch that takes an object's owner away.
func (l OwnerLabels) Removal() map[string]any {
	labels := map[string]any{l.Name: nil, l.Namespace: nil}
	if l.Install != "" {
		labels[l.Install] = nil
	}
	return labels
}
