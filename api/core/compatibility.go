package core

// Compatibility names the tool that a source's manifests were written for.
// +kubebuilder:validation:Enum=Flux;None
type Compatibility string

// The values of spec.compatibility.
const (
	// CompatibilityFlux translates Flux's objects into Fairlead's.
	CompatibilityFlux Compatibility = "Flux"
	// CompatibilityNone applies manifests as they are, whatever a parent does.
	CompatibilityNone Compatibility = "None"
)

// ConfinedCondition is true on a Kustomization or HelmRelease in whose namespace Flux's limits on tenants hold.
const ConfinedCondition = "Confined"

// TranslationOutcome is what became of an object that did not simply translate.
// +kubebuilder:validation:Enum=Held;Noted;Skipped
type TranslationOutcome string

// The outcomes of a translation.
const (
	// TranslationHeld is an object that needs a kind or field which Fairlead lacks. It is neither applied nor pruned.
	TranslationHeld TranslationOutcome = "Held"
	// TranslationNoted is an object that is applied, but with a difference that its author should know of.
	TranslationNoted TranslationOutcome = "Noted"
	// TranslationSkipped is a part of Flux itself. It is neither applied nor pruned.
	TranslationSkipped TranslationOutcome = "Skipped"
)

// TranslationNote tells of one object that did not simply translate.
type TranslationNote struct {
	// What became of the object.
	Outcome TranslationOutcome `json:"outcome"`

	// The object, as <kind>/<namespace>/<name>.
	Object string `json:"object"`

	// The file that declares it, if known.
	// +optional
	File string `json:"file,omitempty"`

	// Why.
	Message string `json:"message"`
}
