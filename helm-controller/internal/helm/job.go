package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	helmv1 "fairlead.dev/api/helm/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/fence"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/delivery/health"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

// ErrRefused is the outcome of a job whose proposal was refused. It has changed nothing.
var ErrRefused = errors.New("the new revision was not admitted")

// Setting is what every job needs. The job takes it over: pass copies.
type Setting struct {
	Connection *Connection
	Owner      tracker.Owner
	Spec       *helmv1.HelmReleaseSpec
	// Leftovers are what an uninstall deletes or keeps.
	Leftovers []prune.Leftover
	// InstallNamespace is where the controllers run, if that is in the release's cluster.
	InstallNamespace string
	// Stored is the release to act on.
	Stored *Stored
	// Inventory holds all that the owner may have applied.
	Inventory inventory.Set
	Rules     health.Rules
	// Secrets are masked in the job's messages.
	Secrets *redact.Set
	// Derived checks what is rendered from secret inputs. Secrets includes what it finds.
	Derived *redact.Derived
	// KnowsSecrets says that Secrets has all that went into the newest revision, whatever its label says.
	KnowsSecrets bool
	// StillWants tells whether a Kustomization wants an object that has its labels.
	StillWants func(context.Context, *watch.Subscriber, types.NamespacedName, manifest.ID) (bool, error)
	// Wake is called when the job has a proposal, news or an outcome.
	Wake func(after time.Duration)
	// Fence pauses the job while the owner is suspended.
	Fence *fence.Gate
}

// Proposal is a revision that is rendered and about to be stored and applied.
type Proposal struct {
	Release *Release
	// ExtraSteps are the hooks and CRDs that would be written too. Only a Trial lists them.
	ExtraSteps []plan.Step
	// Preliminary asks only whether the job may go on, and puts nothing on record.
	Preliminary bool
}

// Outcome is how a job ended.
type Outcome struct {
	Err error
	// Admitted is true if a proposal was, so that Err is the failure of a revision.
	Admitted bool
	// Cancelled is true if Err is due to Cancel.
	Cancelled bool
	// Transient is true if Err is the API server's fault.
	Transient bool
	// Monitor knows the objects that the job waited for. It may be nil.
	Monitor *health.Monitor
	// Jobs has the state in which Jobs were last seen. One that has its TTL already may be gone by now.
	Jobs map[manifest.ID]inventory.JobState
	// Deferred are the suspended objects that the job left out, and Pruned those it deleted.
	Deferred, Pruned []manifest.ID
	// Retained are the objects that Undo left, and that stay on record.
	Retained []manifest.ID
	// Proposal is set by Trial and Check.
	Proposal *Proposal
	// LookedUpOnly says that all secret values of the rendered revision came from lookup, and so are in Secrets.
	LookedUpOnly bool
	// Unchanged is set by Adopt if the release needs no upgrade.
	Unchanged bool
	// Tests is set by Test, and by Adopt if the revision has passed them.
	Tests map[string]helmv1.TestHookStatus
}

// Job is one running action.
type Job struct {
	cancel context.CancelCauseFunc
	answer chan []prune.Leftover

	mu       sync.Mutex
	proposal *Proposal
	progress health.Summary
	outcome  *Outcome
}

// Work is what a job does.
type Work func(*session) error

// session is the job as its own goroutine sees it.
type session struct {
	Setting
	// ctx ends on Cancel. Only waits heed it: a write that is cut off could still land later.
	ctx    context.Context
	job    *Job
	runner *Runner
	// A trial works on a copy of the session, which has to share these.
	*turn
	*pause

	started time.Time
	watches *watch.Subscriber
	woken   <-chan struct{}
	outcome Outcome
	// compatibility is the newest revision's, unless the job renders a new one.
	compatibility core.Compatibility
	// dropped are the objects that the admitted revision may delete.
	dropped []prune.Leftover
	// ownersDeadline ends the wait for answers from StillWants.
	ownersDeadline time.Time
	// deleteUntil is set for a rollback, which repeats a deletion until then.
	deleteUntil time.Time
	// trial keeps the job from writing, and extraSteps collects what it would write apart from the manifest.
	trial      bool
	extraSteps []plan.Step
	// toUninstall is set in the trial of a successor, and has the objects that the uninstall will delete.
	toUninstall map[manifest.ID]bool

	// rendering is set for an install or upgrade, and secretInputs says that secret values went into it.
	rendering    *rendering
	secretInputs bool
	// preflight ends Helm's action at a preliminary proposal. pendingKinds are the kinds whose CRDs wait for that.
	preflight    bool
	pendingKinds []schema.GroupVersionKind
}

var errCancelled = errors.New("it was cut short by a newer change")

// Start runs work in the background.
func (r *Runner) Start(setting Setting, work Work) *Job {
	ctx, cancel := context.WithCancelCause(context.Background())
	job := &Job{cancel: cancel, answer: make(chan []prune.Leftover, 1)}
	s := &session{Setting: setting, job: job, runner: r, turn: r.newTurn(), pause: &pause{}, started: time.Now()}
	s.ctx, s.outcome.Jobs = s.fenced(ctx), map[manifest.ID]inventory.JobState{}
	if setting.Stored.Newest != nil {
		s.compatibility = setting.Stored.Newest.Compatibility
	}
	s.watches, s.woken = watch.NewSignalled()
	go func() {
		s.takeSlot()
		err := s.run(work)
		// The owner may have another kubeconfig by the time it reports this.
		s.outcome.Err, s.outcome.Transient = s.Connection.Target.Credentials.Error(s.Secrets.Error(err)), cluster.IsTransient(err)
		s.freeSlot()
		s.outcome.Cancelled = s.outcome.Err != nil && ctx.Err() != nil
		job.update(func() { job.outcome, job.proposal = &s.outcome, nil })
		s.Wake(0)
		// The watches last until the owner has had the chance to take them over.
		context.AfterFunc(ctx, s.watches.Release)
	}()
	return job
}

func (s *session) run(work Work) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error in Helm (%T)", cause)
		}
	}()
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	connection, err := s.Connection.withContext(s.fenced)
	if err != nil {
		return err
	}
	s.Connection = connection
	err = work(s)
	// Helm only logs some of the writes that fail.
	return cmp.Or(s.abandoned, err)
}

// ask blocks until the owner has admitted or refused a proposal, and returns what it was admitted with.
func (s *session) ask(proposal *Proposal) (dropped []prune.Leftover, err error) {
	s.job.update(func() { s.job.proposal = proposal })
	s.Wake(0)
	s.idle(func() {
		select {
		case answer, admitted := <-s.job.answer:
			if dropped = answer; !admitted {
				err = ErrRefused
			}
		case <-s.ctx.Done():
			err = context.Cause(s.ctx)
		}
	})
	return dropped, err
}

func (s *session) pruner() prune.Pruner {
	return prune.Pruner{Target: s.Connection.Target, Owner: s.Owner, Watches: s.watches, Now: time.Now(), InstallNamespace: s.InstallNamespace}
}

// writes is the context for requests that must not be cut off. It has no deadline, since they may pause at the fence.
func (s *session) writes() (context.Context, context.CancelFunc) {
	return context.WithCancel(context.WithoutCancel(s.ctx))
}

func (j *Job) update(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
}

// Poll returns the proposal that waits for an answer, what the job waits for,
// and its outcome once it has ended. Each may be empty.
func (j *Job) Poll() (*Proposal, health.Summary, *Outcome) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.proposal, j.progress, j.outcome
}

// Admit lets the proposal go ahead, and delete those of dropped that are ToDelete.
func (j *Job) Admit(dropped []prune.Leftover) {
	j.update(func() { j.proposal = nil })
	j.answer <- dropped
}

// Refuse ends the job before it has stored anything.
func (j *Job) Refuse() {
	j.update(func() { j.proposal = nil })
	close(j.answer)
}

// Cancel ends the job at its next wait; Helm then marks its revision as failed.
// Call it for a job that has ended too, to release its watches.
func (j *Job) Cancel() { j.cancel(errCancelled) }
