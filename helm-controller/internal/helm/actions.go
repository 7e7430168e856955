package helm

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/manifest"
)

// ChartRenamedError ends an upgrade, before it has changed anything, whose chart has another name than the release's.
type ChartRenamedError struct{ From, To string }

func (e *ChartRenamedError) Error() string {
	return fmt.Sprintf("the chart changed from %s to %s", e.From, e.To)
}

// admissionDriver is Helm's storage, which asks the owner before it stores a new
// revision. That is the last moment at which Helm has changed nothing, and the
// first at which the manifest is known.
type admissionDriver struct {
	driver.Driver
	session *session
}

func (a admissionDriver) Create(key string, stored release.Releaser) error {
	s := a.session
	revision, ok := stored.(*releasev1.Release)
	if !ok {
		return fmt.Errorf("unknown release format %T", stored)
	}
	if s.rendering != nil {
		if err := s.rendering.fill(revision); err != nil {
			return err
		}
		revision.Labels = with(revision.Labels, map[string]string{helmrevision.SecretInputsLabel: strconv.FormatBool(s.secretInputs)})
	} else if label := revision.Labels[helmrevision.SecretInputsLabel]; label == "true" ||
		label == "" && (helmrevision.HasSecretInputs(s.Spec) || helmrevision.MayLookUp(revision)) {
		// A rollback has the labels of the revision that it goes back to.
		helmrevision.TraceRevision(s.Derived, revision)
	}
	summary, err := summarize(s.ctx, s.Connection.Target, revision, s.compatibility)
	if err != nil {
		return err
	}
	summary.Conceal(s.Secrets)
	if err := s.checkSecretNames(summary); err != nil {
		return err
	}
	if err := s.Inventory.CheckRoom(summary.Inventory(), 0); err != nil {
		return err
	}
	if err := s.checkInstall(summary); err != nil {
		return err
	}
	if s.trial {
		err := s.planHooks(revision)
		s.outcome.Proposal = &Proposal{Release: summary, ExtraSteps: s.extraSteps}
		return cmp.Or(err, ErrRefused)
	}
	if s.dropped, err = s.ask(&Proposal{Release: summary, Preliminary: s.preflight}); err != nil || s.preflight {
		return cmp.Or(err, errPreflightPassed)
	}
	s.outcome.Admitted = true
	revision.Labels = with(revision.Labels, s.revisionLabels())
	return a.Driver.Create(key, revision)
}

// Update is how an install supersedes an uninstalled release, ahead of Create.
func (a admissionDriver) Update(key string, stored release.Releaser) error {
	if a.session.trial || a.session.preflight {
		return nil
	}
	return a.Driver.Update(key, stored)
}

func (s *session) configure(clientSide bool) (*action.Configuration, *client, error) {
	served, err := s.Connection.discover(s.started)
	if err != nil {
		return nil, nil, err
	}
	own := kube.New(served)
	own.Namespace = s.Stored.Identity.TargetNamespace
	own.SetLogger(slog.DiscardHandler)
	wrapped := &client{Interface: own, session: s, clientSide: clientSide, skipped: map[manifest.ID]bool{}, keptHooks: map[manifest.ID]bool{}}
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	config.RESTClientGetter, config.KubeClient, config.Capabilities = served, wrapped, served.capabilities.Copy()
	var revisions driver.Driver = s.Connection.storage(s.Stored.Identity)
	// The trial of a successor could find its name still in use, and a preflight saves a request.
	if (s.toUninstall != nil || s.preflight) && s.Stored.Newest == nil {
		revisions = driver.NewMemory()
	}
	config.Releases = storage.Init(admissionDriver{revisions, s})
	return config, wrapped, nil
}

func waitStrategy(disableWait bool) kube.WaitStrategy {
	if disableWait {
		return kube.HookOnlyStrategy
	}
	return kube.StatusWatcherStrategy
}

// serverSide resolves a mode for the release as it is stored.
func (s *session) serverSide(mode helmv1.ServerSideApplyMode, force bool) bool {
	return mode == helmv1.ServerSideApplyEnabled || mode != helmv1.ServerSideApplyDisabled && !force && s.Stored.Newest.serverSide
}

// Install installs build. It also serves a release that has never been deployed,
// whose install hooks an upgrade would leave out.
func Install(build Build) Work {
	return func(s *session) error {
		if err := s.finishEarlierHooks(); err != nil {
			return err
		}
		source, err := build.Open(s.ctx)
		if err == nil {
			err = s.render(build, source, 0)
		}
		if err != nil {
			return err
		}
		return s.release(s.Spec.Install.CreateNamespace, s.install)
	}
}

func (s *session) install() error {
	spec := s.Spec.Install
	serverSide := spec.ServerSideApply == nil || *spec.ServerSideApply
	config, wrapped, err := s.configure(!serverSide)
	if err != nil {
		return err
	}
	wrapped.takesOwnership = !spec.DisableTakeOwnership
	install := action.NewInstall(config)
	install.ReleaseName, install.Namespace = s.Stored.Identity.ReleaseName, s.Stored.Identity.TargetNamespace
	install.Replace = spec.Replace || len(s.Stored.Revisions) > 0 && s.Stored.Revisions[0].Owner == s.Owner
	install.ServerSideApply, install.ForceConflicts = serverSide, serverSide
	install.Timeout, install.DisableHooks = s.Spec.TimeoutOr(spec.Timeout), spec.DisableHooks
	install.WaitStrategy, install.WaitForJobs = waitStrategy(spec.DisableWait), !spec.DisableWaitForJobs
	install.DisableOpenAPIValidation, install.TakeOwnership = spec.DisableOpenAPIValidation, wrapped.takesOwnership
	// With a context that ends, Helm would return while its goroutine goes on writing.
	_, err = install.Run(s.rendering.placeholder(), nil)
	return err
}

// Upgrade upgrades the release to build.
func Upgrade(build Build) Work {
	return func(s *session) error {
		if err := s.finishEarlierHooks(); err != nil {
			return err
		}
		source, err := build.Open(s.ctx)
		if err != nil {
			return err
		}
		if err := s.checkChartName(source.Name()); err != nil {
			return err
		}
		if err := s.render(build, source, s.Stored.Revisions[0].Version); err != nil {
			return err
		}
		return s.release(false, s.upgrade)
	}
}

func (s *session) checkChartName(name string) error {
	if old := s.Stored.Newest.Snapshot.ChartName; name != "" && name != old && s.Spec.Upgrade.ChartNameChangeStrategy != helmv1.ChartNameInPlaceUpdate {
		return &ChartRenamedError{From: old, To: name}
	}
	return nil
}

func (s *session) upgrade() error {
	spec := s.Spec.Upgrade
	serverSide := s.serverSide(spec.ServerSideApply, spec.Force)
	config, wrapped, err := s.configure(!serverSide)
	if err != nil {
		return err
	}
	wrapped.takesOwnership = !spec.DisableTakeOwnership
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace, upgrade.CleanupOnFail, upgrade.ForceReplace = s.Stored.Identity.TargetNamespace, spec.CleanupOnFail, spec.Force
	upgrade.ResetValues, upgrade.ServerSideApply, upgrade.ForceConflicts = true, fmt.Sprint(serverSide), serverSide
	upgrade.Timeout, upgrade.DisableHooks = s.Spec.TimeoutOr(spec.Timeout), spec.DisableHooks
	upgrade.WaitStrategy, upgrade.WaitForJobs = waitStrategy(spec.DisableWait), !spec.DisableWaitForJobs
	upgrade.DisableOpenAPIValidation, upgrade.TakeOwnership = spec.DisableOpenAPIValidation, wrapped.takesOwnership
	_, err = upgrade.Run(s.Stored.Identity.ReleaseName, s.rendering.placeholder(), nil)
	return err
}

// Rollback makes a new revision that equals version.
func Rollback(version int) Work {
	return func(s *session) error {
		if err := s.finishEarlierHooks(); err != nil {
			return err
		}
		spec := s.Spec.Rollback
		serverSide := s.serverSide(spec.ServerSideApply, spec.Force)
		config, _, err := s.configure(!serverSide)
		if err != nil {
			return err
		}
		rollback := action.NewRollback(config)
		rollback.Version, rollback.CleanupOnFail, rollback.ForceReplace = version, spec.CleanupOnFail, spec.Force
		rollback.ServerSideApply, rollback.ForceConflicts = fmt.Sprint(serverSide), serverSide
		rollback.Timeout, rollback.DisableHooks = s.Spec.TimeoutOr(spec.Timeout), spec.DisableHooks
		rollback.WaitStrategy, rollback.WaitForJobs = waitStrategy(spec.DisableWait), !spec.DisableWaitForJobs
		s.deleteUntil = time.Now().Add(rollback.Timeout)
		return rollback.Run(s.Stored.Identity.ReleaseName)
	}
}

// Uninstall removes the release, and what else of the inventory is left.
// Protected and suspended objects stay.
func Uninstall(s *session) error { return s.uninstall(false) }

// Undo is an Uninstall that no person has asked for. Under the prune guard, what could hold data stays.
func Undo(s *session) error { return s.uninstall(isGuarded(s.Spec)) }

func (s *session) uninstall(keepData bool) error {
	if err := s.finishEarlierHooks(); err != nil {
		return err
	}
	spec, all := s.Spec.Uninstall, s.Leftovers
	if keepData {
		s.outcome.Retained = s.pruner().HoldData(s.ctx, all)
	}
	if s.Stored.Exists() || s.Stored.Newest != nil && !spec.KeepHistory {
		config, wrapped, err := s.configure(false)
		if err != nil {
			return err
		}
		wrapped.uninstalling = true
		// Someone else's revision may have objects that are on no record, and so in no plan.
		helms := s.Stored.Newest.Inventory()
		for id := range helms {
			wrapped.skipped[id] = true
		}
		uninstall := action.NewUninstall(config)
		uninstall.Timeout, uninstall.DisableHooks, uninstall.KeepHistory = s.Spec.TimeoutOr(spec.Timeout), spec.DisableHooks, spec.KeepHistory
		uninstall.WaitStrategy, uninstall.DeletionPropagation = waitStrategy(spec.DisableWait), cmp.Or(spec.DeletionPropagation, "background")
		if _, err := uninstall.Run(s.Stored.Identity.ReleaseName); err != nil {
			return errors.Join(err, wrapped.deleteErr)
		}
		all = slices.DeleteFunc(all, func(leftover prune.Leftover) bool {
			_, inRelease := helms[leftover.ID]
			return inRelease && leftover.Fate == prune.ToDelete
		})
	}
	return s.deleteLeftovers(all)
}

// Test runs the chart's tests on the newest revision.
func Test(s *session) error {
	if err := s.finishEarlierHooks(); err != nil {
		return err
	}
	config, _, err := s.configure(false)
	if err != nil {
		return err
	}
	testing := action.NewReleaseTesting(config)
	testing.Namespace, testing.Timeout = s.Stored.Identity.TargetNamespace, s.Spec.TimeoutOr(s.Spec.Test.Timeout)
	for _, filter := range s.Spec.Test.Filters {
		key := action.IncludeNameFilter
		if filter.Exclude {
			key = action.ExcludeNameFilter
		}
		testing.Filters[key] = append(testing.Filters[key], filter.Name)
	}
	started := time.Now()
	tested, cleanUp, err := testing.Run(s.Stored.Identity.ReleaseName)
	if cleanUpErr := cleanUp(); err == nil {
		err = cleanUpErr
	}
	revision, ok := tested.(*releasev1.Release)
	if !ok || revision == nil {
		return err
	}
	s.outcome.Tests = testsOf(revision, started)
	return err
}

// testsOf lists a revision's tests. One that has not begun since a time has an empty status.
func testsOf(revision *releasev1.Release, since time.Time) map[string]helmv1.TestHookStatus {
	tests := map[string]helmv1.TestHookStatus{}
	for _, hook := range revision.Hooks {
		if !slices.Contains(hook.Events, releasev1.HookTest) {
			continue
		}
		var status helmv1.TestHookStatus
		if run := hook.LastRun; !run.StartedAt.IsZero() && !run.StartedAt.Before(since) {
			status = helmv1.TestHookStatus{LastStarted: new(metav1.NewTime(run.StartedAt)), LastCompleted: new(metav1.NewTime(run.CompletedAt)), Phase: run.Phase.String()}
		}
		tests[hook.Name] = status
	}
	return tests
}

func isGuarded(spec *helmv1.HelmReleaseSpec) bool { return spec.PruneGuard != core.PruneGuardDisabled }
