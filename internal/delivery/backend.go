package delivery

import (
	"context"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/lifecycle"
	"fairlead.dev/internal/delivery/converge"
	"fairlead.dev/internal/delivery/inventory"
	"fairlead.dev/internal/delivery/ownership"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/delivery/prune"
	"fairlead.dev/internal/delivery/rollout"
	"fairlead.dev/internal/source/sources"
)

// A Backend is what differs between the kinds: server-side apply, or Helm. It serves one pass, and none of its methods waits for a rollout.
type Backend interface {
	// Resolve finds the inputs, without building anything.
	Resolve(context.Context) (Inputs, error)
	// Render returns the candidate, or nil while that is being rendered beside the pass. It writes nothing.
	Render(context.Context, Inputs) (*rollout.Revision, error)
	// Declare lists the objects that an artifact and the other newest inputs ask for, whatever keeps them from being applied.
	// It writes nothing, and is also called for a suspended app, without Resolve and perhaps without a Target.
	Declare(context.Context, sources.Source) (ownership.Build, error)
	// Preview finds what a candidate would write.
	Preview(context.Context, *rollout.Revision) (Preview, error)
	// Begin makes a candidate the admitted revision, or returns false if it has to prepare for that. deletions are for an Atomic app.
	Begin(ctx context.Context, candidate *rollout.Revision, deletions []prune.Leftover) (bool, error)

	// Admitted returns the admitted revision. It returns nil while work on that runs beside the pass, and with an error if it is not at hand.
	Admitted(context.Context) (*rollout.Revision, error)
	// Advance takes the step PreSync or Apply, or what follows the health check in Verify.
	Advance(context.Context, rollout.Step) Progress
	// RollBack begins to undo the admitted revision. If it cannot, it may return cause with the reason added.
	RollBack(ctx context.Context, cause error) (bool, error)
	// Conclude records what only its kind has in its status, and words Ready.
	Conclude(context.Context, Verdict) (lifecycle.Result, error)

	// Remove deletes the objects of an app that is being deleted. It returns a waiting error until they are gone.
	Remove(context.Context) error
	// Records returns the objects outside the inventory that carry the app's labels.
	Records(context.Context) (inventory.Set, error)
	// Reset forgets what was applied, since the app now applies to another cluster.
	Reset()
}

// Inputs say where a candidate comes from.
type Inputs struct {
	Source   sources.Ref
	Artifact core.Artifact
	// Applies is what a dependency on the same source has to have applied. Without a revision, any will do.
	Applies core.Artifact
	// Versions are those of the ConfigMaps and Secrets of the variables or values, as depgraph.SettingsID takes them.
	Versions []string
	// Changed says that they may make another revision than the admitted one.
	Changed bool
	// Missing says why a Secret or ConfigMap cannot be had. Render reports it.
	Missing error
}

// Preview is what a candidate would write.
type Preview struct {
	Steps []plan.Step
	// Content goes into the plan's id.
	Content string
	// Outcomes are the candidate's Objects as the cluster has them.
	Outcomes []converge.Outcome
}

// Progress is how a step went.
type Progress struct {
	Outcome rollout.Outcome
	// Message says what a Running step waits for, and Err why one is Blocked or has Failed.
	Message string
	Err     error

	// ofHealth says that all is in place, and only health is in question.
	ofHealth bool
}

// ProgressOf is Done, or Blocked by err.
func ProgressOf(err error) Progress {
	if err != nil {
		return Progress{Outcome: rollout.Blocked, Err: err}
	}
	return Progress{Outcome: rollout.Done}
}

// Verdict is the engine's view of the admitted revision at the end of a pass.
type Verdict struct {
	Pass
	// Verified says that the revision is in place, and that all which Ready waits for is healthy.
	Verified bool
	// Result and Err are for Ready. Both are empty if nothing speaks against it.
	Result lifecycle.Result
	Err    error
}
