package prune

import (
	"slices"

	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/manifest"
)

// InstallNote says why a survey has kept the running install.
const InstallNote = "Fairlead does not prune its own install; remove it with fairlead uninstall"

// SparesInstall reports whether a survey has kept the running install.
func SparesInstall(leftovers []Leftover) bool {
	return slices.ContainsFunc(leftovers, func(leftover Leftover) bool { return leftover.Note == InstallNote })
}

// spareInstall keeps all of the running install once a part is ToDelete without which it cannot go on.
// A controller that deletes its own pod or rights leaves the rest half done, and nobody to finish it.
func (p Pruner) spareInstall(leftovers []Leftover) {
	vital := []manifest.ID{
		{Kind: apply.NamespaceKind.Kind, Name: p.InstallNamespace},
		{Group: apply.CRDKind.Group, Kind: apply.CRDKind.Kind, Name: "kustomizations.kustomize.fairlead.dev"},
		{Group: "apps", Kind: "Deployment", Namespace: p.InstallNamespace, Name: "kustomize-controller"},
	}
	if p.InstallNamespace == "" || !slices.ContainsFunc(leftovers, func(l Leftover) bool { return l.Fate == ToDelete && slices.Contains(vital, l.ID) }) {
		return
	}
	for i, leftover := range leftovers {
		if leftover.Fate == ToDelete && (leftover.partOfFairlead || slices.Contains(vital, leftover.ID)) {
			leftovers[i].Fate, leftovers[i].Note = Kept, InstallNote
		}
	}
}
