package flux_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"fairlead.dev/internal/compat/flux"
	"fairlead.dev/internal/manifest"
)

const (
	validating = "admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy"
	kyverno    = "kyverno.io/v1 ClusterPolicy"
	fluxUser   = "'system:serviceaccount:flux-system:kustomize-controller'"
)

func validation(expression string) string {
	return spec(fmt.Sprintf("validations: [{expression: %q}]", expression))
}

func TestPoliciesCoverBoth(t *testing.T) {
	const asFlux = ".replace('.fairlead.dev', '.toolkit.fluxcd.io')"
	// In a policy, <theirs|ours> is replaced, and <+ours> is added.
	for _, c := range []struct{ reason, typed, fields string }{
		{"A rule gets Fairlead's version.", validating, spec("matchConstraints: {resourceRules: [" +
			"{apiGroups: [helm.toolkit.fluxcd.io, apps], apiVersions: [v2], resources: [helmreleases, deployments]}" +
			"<+, {apiGroups: [helm.fairlead.dev], apiVersions: [v1], resources: [helmreleases]}>]}")},
		{"An exclusion does not grow to other sources.", validating + "Binding", spec("matchResources: {excludeResourceRules: [" +
			"{apiGroups: [source.extensions.fluxcd.io], apiVersions: ['*'], resources: ['*']}" +
			"<+, {apiGroups: [source.fairlead.dev], apiVersions: ['*'], resources: [artifactgenerators]}>]}")},
		{"A rule for all groups can miss by its version.", "admissionregistration.k8s.io/v1 MutatingAdmissionPolicy", spec("matchConstraints: {resourceRules: [" +
			"{apiGroups: ['*'], apiVersions: [v2], resources: [helmreleases]}<+, {apiGroups: [helm.fairlead.dev], apiVersions: [v1], resources: [helmreleases]}>]}")},
		{"A webhook is called for both.", "admissionregistration.k8s.io/v1 MutatingWebhookConfiguration", "webhooks: [{rules: [" +
			"{apiGroups: [image.toolkit.fluxcd.io], apiVersions: [v1beta2], resources: [imagepolicies/status]}" +
			"<+, {apiGroups: [image.fairlead.dev], apiVersions: [v1], resources: [imagepolicies/status]}>]}]"},
		{"Kyverno's kinds have several forms.", kyverno, spec("rules: [{match: {any: [{resources: {kinds: [" +
			"Kustomization, '*/Pod', '*/status', 'source.toolkit.fluxcd.io/*/Git*', v2/HelmRelease, '*.fluxcd.io/v1/Receiver'" +
			"<+, source.fairlead.dev/v1/GitRepository, helm.fairlead.dev/v1/HelmRelease, notification.fairlead.dev/v1/Receiver>]}}]}}]")},
		{"Kyverno exempts both controllers.", kyverno, spec("rules: [{exclude: {subjects: [" +
			"{kind: ServiceAccount, name: helm-controller, namespace: flux-system}, {kind: Group, name: 'system:serviceaccounts:flux-system'}" +
			"<+, {kind: ServiceAccount, name: helm-controller, namespace: fairlead-system}, {kind: Group, name: 'system:serviceaccounts:fairlead-system'}>]}}]")},
		{"Kyverno's conditions take a list.", kyverno, spec("rules: [{preconditions: {all: [{key: '{{request.userInfo.username}}', " +
			"operator: <NotEquals|AnyNotIn>, value: <+[>" + fluxUser + "<+, 'system:serviceaccount:fairlead-system:kustomize-controller']>}]}}]")},
		{"Kyverno's CEL types have rules.", "policies.kyverno.io/v1 ValidatingPolicy", spec("matchConstraints: {resourceRules: [" +
			"{apiGroups: [kustomize.toolkit.fluxcd.io], apiVersions: [v1], resources: ['*']}<+, {apiGroups: [kustomize.fairlead.dev], apiVersions: [v1], resources: ['*']}>]}")},
		{"Gatekeeper's constraints have kinds.", "constraints.gatekeeper.sh/v1beta1 NeedsAccount", spec("match: {kinds: [" +
			"{apiGroups: [helm.toolkit.fluxcd.io], kinds: [HelmRelease]}<+, {apiGroups: [helm.fairlead.dev], kinds: [HelmRelease]}>]}")},
		{"Its mutators have versions.", "mutations.gatekeeper.sh/v1 Assign", spec("applyTo: [{groups: [helm.toolkit.fluxcd.io], versions: [v2], kinds: [HelmRelease]}" +
			"<+, {groups: [helm.fairlead.dev], versions: [v1], kinds: [HelmRelease]}>]")},
		{"A quota counts both.", "v1 ResourceQuota", spec("hard: {count/helmreleases.helm.toolkit.fluxcd.io: 3<+, count/helmreleases.helm.fairlead.dev: 3>}")},
		{"Owner labels are Fairlead's.", validating, spec("matchConstraints: {objectSelector: {matchLabels: {kustomize.<toolkit.fluxcd.io|fairlead.dev>/name: a}}}")},
		{"Flux's annotations still work.", validating, validation("'kustomize.toolkit.fluxcd.io/prune' in object.metadata.annotations")},
		{"A group reads as Flux's.", validating, validation("has(request.kind.group) && request.kind.group<+" + asFlux + ">.endsWith('.toolkit.fluxcd.io') || '.group' == ''")},
		{"So does an apiVersion.", validating,
			validation("object.apiVersion<+.replace('helm.fairlead.dev/v1', 'helm.toolkit.fluxcd.io/v2')" + asFlux + "> != 'helm.toolkit.fluxcd.io/v2'")},
		{"So does the user.", validating,
			validation("request.userInfo.username<+.replace('system:serviceaccount:fairlead-system:', 'system:serviceaccount:flux-system:')> == " + fluxUser)},
		{"Another account there is not Flux.", validating, validation("request.userInfo.username == 'system:serviceaccount:flux-system:team'")},
		{"CEL for both is left alone.", validating, validation("request.kind.group in ['helm.toolkit.fluxcd.io', 'helm.fairlead.dev']")},
		{"The author can vouch for a policy.", kyverno, "metadata: {name: a, annotations: {fairlead.dev/compatibility: None}}, " + spec("apiVersion: helm.toolkit.fluxcd.io/v2")},
	} {
		t.Run(c.reason, func(t *testing.T) {
			want := object(t, c.typed, alternativePattern.ReplaceAllString(c.fields, "$2"))
			for _, from := range []manifest.Object{object(t, c.typed, alternativePattern.ReplaceAllString(c.fields, "$1")), want} {
				result := flux.Translate([]manifest.Object{from})
				if len(result.Notes) > 0 {
					t.Fatal(result.Notes)
				}
				if diff := cmp.Diff(want.Content(), result.Objects[0].Content()); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

var alternativePattern = regexp.MustCompile(`<([^<>|+]*)[|+]([^>]*)>`)

func TestAPolicyThatCannotCoverBothIsRefused(t *testing.T) {
	for _, c := range []struct{ typed, fields, cause string }{
		{validating, validation("object.?apiVersion.orValue('') == 'helm.toolkit.fluxcd.io/v2'"), "spec.validations[0].expression compares one of Flux's API groups"},
		{validating, validation("request.kind.group == 'source.extensions.fluxcd.io'"), "cannot be converted"},
		{validating, validation("object.apiVersion == 'notification.toolkit.fluxcd.io/v1beta3'"), "cannot be converted"},
		{validating, validation("object.metadata.annotations.by == " + fluxUser), "compares Flux's accounts"},
		{validating, spec("paramKind: {apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository}"), "spec.paramKind.apiVersion names one of Flux's API groups"},
		{kyverno, spec("rules: [{context: [{apiCall: {urlPath: /apis/helm.toolkit.fluxcd.io/v2/helmreleases}}]}]"), "urlPath names"},
		{"templates.gatekeeper.sh/v1 ConstraintTemplate", spec(`targets: [{rego: "input.review.userInfo.username == ` + fluxUser + `"}]`), "rego names Flux's accounts"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			_, err := flux.InstallationIn(flux.Translate([]manifest.Object{object(t, c.typed, c.fields)}).Notes)
			if err == nil || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("got %v", err)
			}
		})
	}
}
