package flux

import "slices"

// setFluxDefaults spells out each default of Flux's that differs from Fairlead's.
func (e *editor) setFluxDefaults() {
	e.setDefault("spec.decryption", "ignoreMAC", true)
	switch e.obj.GetKind() {
	case "ImagePolicy":
		e.setDefault("spec", "digestReflectionPolicy", "Never")
	case "HelmChart":
		e.setDefault("spec", "reconcileStrategy", "ChartVersion")
	case "HelmRelease":
		e.setDefault("spec.chart.spec", "reconcileStrategy", "ChartVersion")
	case "GitRepository":
		e.setDefault("spec", "ref", map[string]any{})
		for _, ref := range e.at("spec.ref") {
			if !slices.ContainsFunc([]string{"branch", "tag", "semver", "name", "commit"}, func(field string) bool { return ref[field] != nil && ref[field] != "" }) {
				ref["branch"] = "master"
			}
		}
	}
}
