package desired_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/helm-controller/internal/desired"
	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/delivery/plankey"
	"fairlead.dev/internal/redact"
)

var fromSecret = helmv1.ValuesReference{Kind: "Secret", Name: "values"}

func TestMayHoldSecrets(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		label                                                       string
		secretSpec, mayLookUp, foreign, specChanged, asWanted, want bool
	}{
		"the spec has secret inputs":             {label: "false", secretSpec: true, want: true},
		"the revision says so":                   {label: "true", want: true},
		"its lookup has found no Secret":         {label: "false", mayLookUp: true},
		"the helm command has copied the label":  {label: "false", mayLookUp: true, foreign: true, want: true},
		"someone else's chart can look up":       {mayLookUp: true, foreign: true, want: true},
		"someone else's chart cannot":            {foreign: true, specChanged: true},
		"an older revision can look up":          {mayLookUp: true, asWanted: true, want: true},
		"an older revision is of this spec":      {},
		"an older revision is of another":        {specChanged: true, want: true},
		"of another, but with the wanted values": {specChanged: true, asWanted: true},
	} {
		hr := &helmv1.HelmRelease{}
		if c.secretSpec {
			hr.Spec.ValuesFrom = []helmv1.ValuesReference{fromSecret}
		}
		if c.specChanged {
			hr.Generation++
		}
		stored := &helm.Stored{Revisions: []helm.Revision{{SecretInputs: c.label}}, Newest: &helm.Release{MayLookUp: c.mayLookUp}}
		observed := desired.Observed{HelmRelease: hr, Stored: stored, IsOnRecord: !c.foreign, IsAsWanted: func() bool { return c.asWanted }}
		if got := observed.MayHoldSecrets(); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWhatEachDigestCovers(t *testing.T) {
	t.Parallel()
	type change func(*helmv1.HelmRelease, *desired.Inputs)
	digests := func(edit change) [4]string {
		hr := &helmv1.HelmRelease{}
		source := helmchart.ValuesSource{ValuesReference: fromSecret, Entries: map[string][]byte{"values.yaml": []byte("key: first")}}
		inputs := desired.Inputs{ValuesFrom: []helmchart.ValuesSource{source}, Versions: []string{"1"}}
		edit(hr, &inputs)
		release, err := desired.New(hr, inputs, nil, &redact.Set{})
		if err != nil {
			t.Fatal(err)
		}
		return [4]string{release.InputsID, release.BuildDigest, release.Outcome, release.Identify(hr, plankey.Key("key"))}
	}
	before := digests(func(*helmv1.HelmRelease, *desired.Inputs) {})
	for name, c := range map[string]struct {
		edit change
		// changes is about InputsID, BuildDigest, Outcome and the content.
		changes [4]bool
	}{
		"the chart": {func(_ *helmv1.HelmRelease, in *desired.Inputs) { in.Chart.Artifact.Digest = "new" }, [4]bool{true, true, true, true}},
		"a commit":  {func(_ *helmv1.HelmRelease, in *desired.Inputs) { in.Chart.Revision = "new" }, [4]bool{}},
		"a Secret's version": {
			func(_ *helmv1.HelmRelease, in *desired.Inputs) { in.Versions[0] = "2" }, [4]bool{true, false, false, false},
		},
		"a secret value, which the status must not betray": {
			func(_ *helmv1.HelmRelease, in *desired.Inputs) {
				in.ValuesFrom[0].Entries["values.yaml"] = []byte("key: second")
			},
			[4]bool{false, false, true, true},
		},
		"the timeout": {
			func(hr *helmv1.HelmRelease, _ *desired.Inputs) {
				hr.Spec.Timeout = &metav1.Duration{Duration: time.Hour}
			},
			[4]bool{true, false, true, false},
		},
		"a forced upgrade": {
			func(hr *helmv1.HelmRelease, _ *desired.Inputs) {
				hr.Annotations = map[string]string{helmv1.ForceUpgradeAnnotation: "now"}
			},
			[4]bool{false, false, false, true},
		},
	} {
		for i, after := range digests(c.edit) {
			if changed := after != before[i]; changed != c.changes[i] {
				t.Errorf("%s: digest %d has changed: %t", name, i, changed)
			}
		}
	}
}
