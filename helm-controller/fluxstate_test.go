package main

import (
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"sync"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmchart"
)

// Only the test's own Helm writes as Flux. The controller is another process.
var writeAsFlux = sync.OnceFunc(func() { kube.ManagedFieldsManager = "helm-controller" })

// serveFluxKinds installs CRDs that stand in for two of Flux's. Its other kinds stay unknown to the cluster.
func (p *project) serveFluxKinds() {
	p.t.Helper()
	for _, kind := range [][]any{{"helmreleases", "helm", "HelmRelease", "v2"}, {"helmrepositories", "source", "HelmRepository", "v1"}} {
		p.Apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s.toolkit.fluxcd.io},
  spec: {group: %[2]s.toolkit.fluxcd.io, scope: Namespaced, names: {plural: %[1]s, kind: %[3]s},
    versions: [{name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, kind...))
		p.AwaitEstablished(fmt.Sprintf("%s.%s.toolkit.fluxcd.io", kind[0], kind[1]))
	}
}

// declareForFlux writes a HelmRelease of Flux's that its controller has taken up. fields holds its spec and status.
func (p *project) declareForFlux(name, fields string) {
	p.t.Helper()
	p.serveFluxKinds()
	p.Apply(fmt.Sprintf("{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: %s, namespace: @NS@, finalizers: [finalizers.fluxcd.io]}, %s}", name, fields))
}

// releaseAsFlux installs or upgrades the chart in the work tree, as Flux does for a HelmRelease
// with that name and spec: with its field manager, its labels, and a digest in the chart's version.
func (p *project) releaseAsFlux(name, spec string) {
	p.t.Helper()
	writeAsFlux()
	var hr helmv1.HelmRelease
	var given struct{ Values map[string]any }
	hr.Namespace, hr.Name = p.Namespace, name
	check(p.t, yaml.Unmarshal([]byte(p.Fill(spec)), &hr.Spec))
	check(p.t, yaml.Unmarshal([]byte(p.Fill(spec)), &given))
	marks := &core.CommonMetadata{Labels: map[string]string{"helm.toolkit.fluxcd.io/name": name, "helm.toolkit.fluxcd.io/namespace": p.Namespace}}
	if common := hr.Spec.CommonMetadata; common != nil {
		maps.Copy(marks.Labels, common.Labels)
		marks.Annotations = common.Annotations
	}
	hr.Spec.CommonMetadata = marks
	chart, err := loader.Load(filepath.Join(p.dir, "chart"))
	check(p.t, err)
	chart.Metadata.Version += "+0123456789ab"

	identity, config := hr.WantedRelease(), action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	flags := &genericclioptions.ConfigFlags{KubeConfig: &p.kubeconfig, Namespace: &identity.TargetNamespace, CacheDir: new(p.t.TempDir())}
	check(p.t, config.Init(flags, identity.StorageNamespace, "secret"))
	edits := helmchart.NewPostRenderer(p.t.Context(), &hr.Spec)
	if _, missing := config.Releases.Last(identity.ReleaseName); missing != nil {
		install := action.NewInstall(config)
		install.ReleaseName, install.Namespace, install.PostRenderer, install.WaitStrategy = identity.ReleaseName, identity.TargetNamespace, edits, kube.HookOnlyStrategy
		install.ServerSideApply = hr.Spec.Install.ServerSideApply == nil || *hr.Spec.Install.ServerSideApply
		_, err = install.Run(chart, given.Values)
	} else {
		upgrade := action.NewUpgrade(config)
		upgrade.Namespace, upgrade.PostRenderer, upgrade.WaitStrategy = identity.TargetNamespace, edits, kube.HookOnlyStrategy
		upgrade.ResetValues, upgrade.ReuseValues = !hr.Spec.Upgrade.PreserveValues, hr.Spec.Upgrade.PreserveValues
		_, err = upgrade.Run(identity.ReleaseName, chart, given.Values)
	}
	check(p.t, err)
}

// fluxNames lists the objects of one of Flux's resources.
func (p *project) fluxNames(resource string) string {
	p.t.Helper()
	return p.Kubectl("get", resource+".toolkit.fluxcd.io", "--output=jsonpath={.items[*].metadata.name}")
}
