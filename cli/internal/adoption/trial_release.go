package adoption

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	chartutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	helmv1 "fairlead.dev/api/helm/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/controller/refs"
	"fairlead.dev/internal/delivery/report"
	"fairlead.dev/internal/redact"
	"fairlead.dev/internal/text/phrase"
)

// foreseeRelease compares Helm's newest revision with the chart and the values that Fairlead would use. The
// controller cannot be asked, since it takes a release over before it compares.
func (a *Adoption) foreseeRelease(ctx context.Context, c *census, p *pair, f *Finding) error {
	hr, stored, err := a.newestRevision(ctx, p.ours)
	if err != nil {
		return err
	}
	secrets := &redact.Set{}
	values, err := a.valuesOf(ctx, hr, secrets)
	if err != nil {
		a.mayUpgrade[p.ID] = true
		f.fail(p, secrets.Text(err.Error()))
		return nil
	}
	var reasons []string
	switch {
	case stored == nil || stored.Info.Status == common.StatusUninstalled:
		reasons = append(reasons, "it is not installed yet")
	case stored.Info.Status != common.StatusDeployed:
		reasons = append(reasons, fmt.Sprintf("revision %d is %s", stored.Version, stored.Info.Status))
	default:
		reasons = c.chartChanges(p, stored)
		if hr.Spec.Upgrade.PreserveValues {
			values = chartutil.CoalesceTables(values, asStored(stored.Config))
		}
		if keys := changedKeys(asStored(stored.Config), asStored(values)); len(keys) > 0 {
			reasons = append(reasons, "the values differ under "+secrets.Text(phrase.List(keys, ", ", report.ItemsToShow)))
		}
	}
	f.Upgrade = strings.Join(reasons, ", and ")
	a.mayUpgrade[p.ID] = f.Upgrade != ""
	return nil
}

// newestRevision returns no release if Helm has none under the name that a counterpart gives it.
func (a *Adoption) newestRevision(ctx context.Context, ours *unstructured.Unstructured) (*helmv1.HelmRelease, *releasev1.Release, error) {
	hr := &helmv1.HelmRelease{}
	if err := decode(ours, hr); err != nil {
		return nil, nil, err
	}
	target, err := a.targetOf(ctx, ours)
	if err != nil {
		return nil, nil, err
	}
	client, err := corev1.NewForConfig(target.Config)
	if err != nil {
		return nil, nil, err
	}
	wanted := hr.WantedRelease()
	newest, err := storage.Init(driver.NewSecrets(client.Secrets(wanted.StorageNamespace))).Last(wanted.ReleaseName)
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return hr, nil, nil
	}
	stored, _ := newest.(*releasev1.Release)
	return hr, stored, err
}

func (a *Adoption) valuesOf(ctx context.Context, hr *helmv1.HelmRelease, secrets *redact.Set) (map[string]any, error) {
	var from []helmchart.ValuesSource
	for _, ref := range hr.Spec.ValuesFrom {
		read := a.refs.ConfigMap
		if ref.Kind == "Secret" {
			read = a.refs.Secret
		}
		data, err := read(ctx, a.watches, hr.Namespace, ref.Name)
		if err != nil && (!ref.Optional || !errors.Is(err, refs.ErrNotFound)) {
			return nil, fmt.Errorf("valuesFrom: %w", err)
		}
		from = append(from, helmchart.ValuesSource{ValuesReference: ref, Entries: data.Entries})
	}
	var inline []byte
	if hr.Spec.Values != nil {
		inline = hr.Spec.Values.Raw
	}
	return helmchart.MergeValues(from, inline, secrets)
}

// chartChanges goes by what the trial's sources have fetched.
func (c *census) chartChanges(p *pair, stored *releasev1.Release) (reasons []string) {
	// Flux adds a digest or a commit to the version.
	plain := func(version string) string { return strings.SplitN(version, "+", 2)[0] }
	for _, input := range c.ourInputs(p) {
		revision := text(input.ours, "status", "artifact", "revision")
		switch name, was := text(input.ours, "status", "observedChartName"), stored.Chart.Metadata; input.Kind {
		case sourcev1.HelmChartKind:
			if name != was.Name || plain(revision) != plain(was.Version) {
				reasons = append(reasons, fmt.Sprintf("the chart goes from %s %s to %s %s", was.Name, was.Version, name, revision))
			}
		case sourcev1.OCIRepositoryKind:
			if p.theirs == nil {
				continue
			}
			if digest := text(p.theirs, "status", "lastAttemptedRevisionDigest"); digest != "" && !strings.HasSuffix(revision, digest) {
				reasons = append(reasons, fmt.Sprintf("the chart goes from %s %s to %s", was.Name, was.Version, revision))
			}
		}
	}
	return reasons
}

// asStored gives values the form in which they come back from Helm's storage.
func asStored(values map[string]any) map[string]any {
	stored := map[string]any{}
	if encoded, err := json.Marshal(values); err == nil && len(values) > 0 {
		_ = json.Unmarshal(encoded, &stored) // It was just encoded.
	}
	return stored
}

// changedKeys names no value and nothing below the top, where the old keys could be secrets that nothing knows any more.
func changedKeys(before, after map[string]any) []string {
	all := maps.Clone(before)
	maps.Copy(all, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(key string) bool { return reflect.DeepEqual(before[key], after[key]) })
}
