package rollout

import (
	"context"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/delivery/plan"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/redact"
)

// Revision is a set of objects that an app asks for.
type Revision struct {
	// Name is the source revision, or empty if that is not known. Digest is the artifact's.
	Name, Digest string
	// Content identifies it in status.admitted. It is empty where release control is not in use.
	Content string
	// IsAdmitted marks a candidate that leaves nothing to decide.
	IsAdmitted bool
	// Start is the phase that its rollout begins in. It is past Applying for one that is in the cluster already.
	Start core.Phase
	// Written says that all of it has been written at some time, so that a difference is drift.
	Written bool
	// AwaitsHook is set while a candidate has to let a hook of the admitted revision end.
	AwaitsHook error

	// Objects are compared with the cluster. Unchecked ones are the revision's too, but may drift.
	Objects   []manifest.Object
	Unchecked []apply.Item
	// Hooks are never pruned. Nor are the Withheld objects, which a translation has held or skipped.
	Hooks    []manifest.ID
	Withheld []manifest.Object
	// Digests identify the manifests that a restart must not apply again.
	Digests map[manifest.ID]string
	// Secrets holds every secret value that went into it, and SecretNames the names that hold one.
	Secrets, SecretNames *redact.Set

	// Wait has Ready wait for all objects, whatever the spec says.
	Wait bool
	// Failed says that what is not ready by now is not going to be.
	Failed bool

	// Spare, if set, says why an object that the revision lacks has to stay for now, or returns "".
	Spare func(context.Context, cluster.Location) (string, error)
	// IsRollback says that it undoes a failed revision. It then deletes only what that created, and waits for no other app.
	IsRollback bool
	// Uninstall is set if all objects have to go before this revision can come.
	Uninstall *Uninstall
}

// Uninstall is a removal that makes way for another release. It always needs approval under the prune guard.
type Uninstall struct {
	Reason string
	// Record is the deletion of the release's history.
	Record plan.Step
}
