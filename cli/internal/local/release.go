package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"

	releasev1 "helm.sh/helm/v4/pkg/release/v1"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

func (b *builder) buildRelease(ctx context.Context, a *app, obj manifest.Object) error {
	var hr, live helmv1.HelmRelease
	if err := errors.Join(decode(obj, &hr), b.decodeLive(ctx, a.ID, &live)); err != nil {
		return err
	}
	spec := &hr.Spec
	a.access = cluster.Access{Namespace: a.Namespace, ServiceAccountName: spec.ServiceAccountName, KubeConfig: spec.KubeConfig}
	a.prunes, a.guarded = true, spec.PruneGuard != core.PruneGuardDisabled
	a.usesSecrets = a.usesSecrets || helmrevision.HasSecretInputs(spec) || helmrevision.HasSecretInputs(&live.Spec) || mayRunEarlierSpec(&live)

	// Whether preserved or looked-up values are secret is known only later, but the chart's public words are learnt as it is opened.
	if helmrevision.HasSecretInputs(spec) || b.comparing {
		a.derived = &redact.Derived{}
		a.secrets.Include(&a.derived.Values)
	}

	origin, err := b.chartOrigin(ctx, a, spec)
	if err != nil {
		return err
	}
	job := helmJob{release: &hr}
	if job.chart, err = b.loadChart(ctx, a, spec, origin); err != nil {
		return err
	}
	if job.values, err = b.values(ctx, a, &hr); err != nil {
		return err
	}
	if b.comparing {
		if err := b.observe(ctx, a, &job); err != nil {
			return err
		}
		a.usesSecrets = a.usesSecrets || holdsSecrets(job.stored) || mayHaveLookedUp(job.stored, &live)
		if a.reinstall = job.whyReinstall(&live); a.reinstall != "" {
			// An immutable field is no obstacle to an object that is made anew.
			job.stored, job.deployed, a.force = nil, false, true
		}
	}
	request := job.request()
	rendered, err := request.Render(ctx)
	if job.foundSecret.Load() {
		a.usesSecrets = true
	} else if !helmrevision.HasSecretInputs(spec) && !holdsSecrets(request.Preserved) {
		a.derived = nil
	}
	if err != nil {
		if a.derived != nil {
			helmrevision.TraceError(a.derived, err)
		}
		return err
	}
	if a.derived != nil {
		helmrevision.TraceRevision(a.derived, rendered.Release)
	}
	if job.stored == nil && spec.Install.CreateNamespace {
		a.newNamespace = rendered.Namespace
	}
	if job.deployed && helmrevision.SameValues(rendered.Config, job.stored.Config) {
		// If no upgrade is due, random values and the revision's number stay as they are.
		if stays, err := b.keepsRevision(ctx, a, &job, &live, origin, rendered); err != nil || stays {
			if a.derived != nil {
				helmrevision.TraceRevision(a.derived, job.stored)
			}
			return cmp.Or(err, a.takeStored(job.stored, spec, recordOf(&live, job.stored) == nil))
		}
	}
	return a.takeRelease(rendered, spec.Compatibility, request.CRDPolicy())
}

// holdsSecrets reports whether secret values went into a stored revision, which may be nil.
func holdsSecrets(stored *releasev1.Release) bool {
	return stored != nil && stored.Labels[helmrevision.SecretInputsLabel] == "true"
}

// mayHaveLookedUp is for a revision that does not say whether it has. The helm command copies the label from the revision before.
func mayHaveLookedUp(stored *releasev1.Release, live *helmv1.HelmRelease) bool {
	if stored == nil {
		return false
	}
	says := stored.Labels[helmrevision.SecretInputsLabel] != "" && recordOf(live, stored) != nil
	return !says && helmrevision.MayLookUp(stored)
}

func repairsDrift(spec *helmv1.HelmReleaseSpec) bool {
	if spec.Sync.SelfHeal != nil {
		return *spec.Sync.SelfHeal
	}
	return spec.DriftDetection.Mode == helmv1.DriftDetectionEnabled
}

func (b *builder) loadChart(ctx context.Context, a *app, spec *helmv1.HelmReleaseSpec, origin chartOrigin) (source helmchart.Source, err error) {
	packed, err := b.packChart(ctx, a, origin)
	if err != nil {
		return source, err
	}
	var keys decryptor
	if spec.Decryption != nil {
		if keys, err = b.inputs.decryptor(ctx, a, spec.Decryption); err != nil {
			return source, err
		}
	}
	packed.Decryptor, packed.Secrets, packed.Derived = keys.Decryptor, a.secrets, a.derived
	if source, err = packed.Open(ctx); err != nil {
		return source, keys.explain(err)
	}
	if _, err = source.Load(); errors.Is(err, helmchart.ErrMissingDependency) {
		err = fmt.Errorf("%w; run helm dependency build and helm package, and pass --chart %s=PATH", err, a.Name)
	}
	return source, err
}

func (b *builder) values(ctx context.Context, a *app, hr *helmv1.HelmRelease) (map[string]any, error) {
	spec := &hr.Spec
	file, given := pathFor(b.options.values, a.ID)
	standIn := helmchart.ValuesSource{ValuesReference: helmv1.ValuesReference{Kind: "file", Name: file}}
	var from []helmchart.ValuesSource
	for _, ref := range spec.ValuesFrom {
		entries, err := b.inputs.entries(ctx, a, ref.Kind, ref.Name)
		switch {
		case isMissing(err) && ref.Optional:
			if b.inputs.server == nil {
				a.note("built without the optional %s %s", ref.Kind, ref.Name)
			}
		case isMissing(err) && given:
			a.note("--values stands in for %s %s", ref.Kind, ref.Name)
			if ref.Kind == "Secret" {
				standIn.Kind = ref.Kind
			}
		case isMissing(err):
			return nil, fmt.Errorf("valuesFrom: %w, or its values with --values %s=FILE", err, a.Name)
		case err != nil:
			return nil, fmt.Errorf("valuesFrom: %w", err)
		default:
			from = append(from, helmchart.ValuesSource{ValuesReference: ref, Entries: entries})
		}
	}
	if given {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("--values: %w", err)
		}
		if _, err := helmchart.ParseValues(content); err != nil {
			return nil, fmt.Errorf("--values: %s: %w", file, err)
		}
		standIn.Entries = map[string][]byte{"values.yaml": content}
		from = append(from, standIn)
	}
	var inline []byte
	if spec.Values != nil {
		inline = spec.Values.Raw
	}
	if a.derived != nil {
		a.derived.AddPublic(helmrevision.PublicInputs(hr, from)...)
	}
	return helmchart.MergeValues(from, inline, a.secrets)
}

// takeStored takes a revision that stays. Only drift repair writes to its objects, and
// adoption, which applies those that a translation changes.
func (a *app) takeStored(stored *releasev1.Release, spec *helmv1.HelmReleaseSpec, adopting bool) error {
	reader := helmrevision.Reader{Compatibility: spec.Compatibility, Namespace: stored.Namespace}
	objects, err := reader.Read(stored.Manifest, "")
	if err != nil {
		return err
	}
	if a.objects, err = freezeAsHelms(stored, objects); err != nil {
		return err
	}
	for i, obj := range objects {
		if adopting && obj.AsWritten != nil {
			a.objects[i].Directives.Merge = true
		} else if !repairsDrift(spec) || helmrevision.MayDrift(obj.Unstructured) {
			a.objects[i].Directives.Ignore = true
		}
	}
	if _, err := reader.Hooks(stored.Hooks); err != nil {
		return err
	}
	a.ignore, a.withheld, a.translation = spec.DriftDetection.Ignore, reader.Withheld, reader.Notes
	return nil
}

func (a *app) takeRelease(release *helmrevision.Rendered, compatibility core.Compatibility, policy helmv1.CRDsPolicy) error {
	reader := helmrevision.Reader{Compatibility: compatibility, Namespace: release.Namespace}
	objects, objectsErr := reader.Read(release.Manifest, "")
	hooks, hooksErr := reader.Hooks(release.Hooks)
	reader.Namespace = ""
	crds, crdsErr := reader.CRDs(release.CRDs)
	if err := errors.Join(objectsErr, hooksErr, crdsErr); err != nil {
		return fmt.Errorf("the chart's output: %w", err)
	}
	a.withheld, a.translation = reader.Withheld, reader.Notes
	a.objects, objectsErr = freezeAsHelms(release.Release, objects)
	a.hooks, hooksErr = freezeAsHelms(release.Release, hooks)
	a.crds, crdsErr = freeze(crds)
	for i, obj := range a.objects {
		// Helm applies every object, and leaves the fields that were added by hand.
		a.objects[i].Directives = manifest.Directives{Merge: true, NoPrune: obj.Directives.NoPrune}
	}
	for i := range a.crds {
		a.crds[i].Directives = manifest.Directives{Merge: true, IfNotPresent: policy == helmv1.CRDsCreate}
	}
	return errors.Join(objectsErr, hooksErr, crdsErr)
}

// freezeAsHelms adds what Helm does when it applies objects.
func freezeAsHelms(release *releasev1.Release, objects []helmrevision.Object) ([]manifest.Object, error) {
	for _, obj := range objects {
		obj.SetLabels(merged(obj.GetLabels(), map[string]string{"app.kubernetes.io/managed-by": "Helm"}))
		obj.SetAnnotations(merged(obj.GetAnnotations(), map[string]string{"meta.helm.sh/release-name": release.Name, "meta.helm.sh/release-namespace": release.Namespace}))
	}
	return freeze(objects)
}

func freeze(objects []helmrevision.Object) (frozen []manifest.Object, err error) {
	frozen = make([]manifest.Object, len(objects))
	for i, obj := range objects {
		obj.SetName(cmp.Or(obj.GetName(), obj.GetGenerateName()))
		if frozen[i], err = manifest.New(obj.Object, ""); err != nil {
			return nil, err
		}
	}
	return frozen, nil
}

func merged(base, top map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, top)
	return all
}
