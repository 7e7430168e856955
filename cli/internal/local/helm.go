package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/engine"
	"helm.sh/helm/v4/pkg/release"
	releasecommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmchart"
	"fairlead.dev/internal/build/helmrevision"
)

// helmJob is what it takes to render a release.
type helmJob struct {
	release *helmv1.HelmRelease
	chart   helmchart.Source
	values  map[string]any

	// The rest is unset without a cluster.
	lookup       helmrevision.Lookup
	capabilities *common.Capabilities
	// stored is the newest revision, if the next action would be an upgrade.
	stored   *releasev1.Release
	deployed bool
	// foundSecret says that lookup has given a Secret to a template.
	foundSecret atomic.Bool
}

// observe tells job about the cluster and the stored release.
func (b *builder) observe(ctx context.Context, a *app, job *helmJob) error {
	target, err := b.inputs.server.target(ctx, a)
	if err != nil {
		return err
	}
	version, err := target.Discovery.ServerVersion()
	if err != nil {
		return err
	}
	job.capabilities = common.DefaultCapabilities.Copy()
	job.capabilities.KubeVersion = common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor}
	if job.capabilities.APIVersions, err = action.GetVersionSet(target.Discovery); err != nil {
		return err
	}
	job.lookup = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		found, err := engine.NewLookupFunction(target.Config)(apiVersion, kind, namespace, name)
		if helmrevision.ConcealLookup(found, a.secrets) {
			job.foundSecret.Store(true)
		}
		return found, err
	}
	if target.AccountIsGone(ctx) {
		return nil
	}
	client, err := corev1.NewForConfig(target.Config)
	if err != nil {
		return err
	}
	identity := job.release.WantedRelease()
	secrets := driver.NewSecrets(client.Secrets(identity.StorageNamespace))
	secrets.SetLogger(slog.DiscardHandler)
	revisions, err := secrets.Query(map[string]string{"owner": "helm", "name": identity.ReleaseName})
	if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
		return fmt.Errorf("reading the stored release: %w", err)
	}
	job.takeNewest(revisions)
	return nil
}

func (j *helmJob) takeNewest(revisions []release.Releaser) {
	var everDeployed bool
	for _, stored := range revisions {
		if revision, ok := stored.(*releasev1.Release); ok && revision.Info != nil && revision.Chart != nil {
			everDeployed = everDeployed || slices.Contains([]releasecommon.Status{releasecommon.StatusDeployed, releasecommon.StatusSuperseded}, revision.Info.Status)
			if j.stored == nil || revision.Version > j.stored.Version {
				j.stored = revision
			}
		}
	}
	if !everDeployed || j.stored.Info.Status == releasecommon.StatusUninstalled || j.stored.Namespace != j.release.WantedRelease().TargetNamespace {
		j.stored = nil
		return
	}
	j.deployed = j.stored.Info.Status == releasecommon.StatusDeployed
}

func (j *helmJob) request() helmrevision.Request {
	identity := j.release.WantedRelease()
	request := helmrevision.Request{
		Chart: j.chart, Values: j.values, Spec: &j.release.Spec, Name: identity.ReleaseName, Namespace: identity.TargetNamespace,
		Capabilities: j.capabilities, Lookup: j.lookup,
	}
	if j.stored != nil {
		request.Follows = j.stored.Version
	}
	if j.release.Spec.Upgrade.PreserveValues {
		request.Preserved = j.stored
	}
	return request
}
