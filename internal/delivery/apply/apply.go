// Package apply compares one manifest with the cluster and writes it, by
// server-side apply. It keeps no state; package converge decides when to call it.
package apply

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/delivery/jobttl"
	"fairlead.dev/internal/manifest"
)

// Item is a manifest and where the cluster serves it.
type Item struct {
	cluster.Location
	Manifest manifest.Object
}

// Action is what it takes to make the live object equal the manifest.
type Action string

// The actions, worded for messages.
const (
	None     Action = "unchanged"
	Create   Action = "created"
	Update   Action = "configured"
	Recreate Action = "recreated"
)

// Change is the outcome of a comparison. It is small, so that a whole stage can wait to be written.
type Change struct {
	Item   Item
	Action Action
	// UID and Version identify the live object that was compared.
	UID     types.UID
	Version string
	// Fields are where the live object differs, and Managers who set them.
	Fields, Managers []string

	payload []byte
	folded  []metav1.ManagedFieldsEntry
	// labelsOnly is true for an object that changes its owner and nothing else.
	labelsOnly bool
}

// Applier applies as one field manager to one target. Its errors come from the
// server, and can quote the manifest's values.
type Applier struct {
	Target       *cluster.Target
	FieldManager string
	// Labels go on every object.
	Labels map[string]string
	Ignore IgnoreRules
	// Force allows Recreate for every object.
	Force bool
	// Giver is the field manager of an owner of the other kind, from which the object is taken over with its fields.
	Giver string
	// ReadOnly keeps Compare from writing at all.
	ReadOnly bool
}

// Probe validates item without reading the live object. If there is none the
// Change is a Create. Otherwise it is an Update, which is right only if the
// caller knows that version of the object and NeedsLive is false.
func (a *Applier) Probe(ctx context.Context, item Item) (Change, error) {
	desired, _ := a.payload(item, nil)
	answer, err := a.send(ctx, item, desired, true)
	if err != nil {
		return Change{}, err
	}
	// A dry run stores nothing, so it gives a new object no resourceVersion.
	change := Change{Item: item, Action: Create}
	if answer.GetResourceVersion() != "" {
		change.Action, change.UID, change.Version = Update, answer.GetUID(), answer.GetResourceVersion()
	}
	change.payload, err = json.Marshal(desired.Object)
	return change, err
}

// NeedsLive reports whether what is sent for item depends on the live object.
func (a *Applier) NeedsLive(item Item) bool {
	return item.Manifest.Directives.IfNotPresent || core.IsFairleadGroup(item.Group) || hasTTL(item) ||
		len(a.Ignore) > 0 && len(a.Ignore.pathsFor(item.Manifest.Content())) > 0
}

func hasTTL(item Item) bool {
	if item.GroupKind() != jobttl.JobKind {
		return false
	}
	_, found := jobttl.Of(item.Manifest.Content())
	return found
}

// Compare finds what applying item would do to live, from the server's answer
// to a dry run. It writes nothing, except that it may take over hand-added
// fields that make the dry run fail.
func (a *Applier) Compare(ctx context.Context, item Item, live *unstructured.Unstructured) (Change, error) {
	change, _, err := a.DryRun(ctx, item, live)
	return change, err
}

// DryRun is Compare, and also returns the object as it would be, if that is known.
func (a *Applier) DryRun(ctx context.Context, item Item, live *unstructured.Unstructured) (Change, *unstructured.Unstructured, error) {
	change := Change{Item: item, Action: None, UID: live.GetUID(), Version: live.GetResourceVersion()}
	desired, ignored := a.payload(item, live)
	if item.Manifest.Directives.IfNotPresent || ignoresWhole(ignored) {
		return a.compareLabels(change, live), nil, nil
	}
	var folding folding
	if !item.Manifest.Directives.Merge {
		folding = a.fold(live, ignored)
	}

	answer, err := a.send(ctx, item, desired, true)
	switch {
	case err == nil:
	case saysImmutable(err) && (a.Force || item.Manifest.Directives.Force):
		change.Action = Recreate
		return change, overlay(live, desired), a.checkReplacement(ctx, item)
	case saysImmutable(err):
		return change, overlay(live, desired), fmt.Errorf("%w (set spec.force, or fairlead.dev/force: enabled on the object, to have it deleted and created again)", err)
	case apierrors.IsInvalid(err) && folding.entries != nil && a.checkReplacement(ctx, item) == nil:
		// The manifest is fine by itself, and clashes with a field that was added by hand.
		change, err = a.compareAfterFolding(ctx, change, folding)
		return change, nil, err
	default:
		return change, overlay(live, desired), err
	}

	change.Fields, change.Managers = ChangedFields(live, answer), displacedManagers(live, answer, a.FieldManager)
	if folding.entries != nil {
		if left := a.fold(answer, ignored); len(left.stray) > 0 {
			change.folded = folding.entries
			change.Fields, change.Managers = sortedSet(change.Fields, left.stray), append(change.Managers, left.managers...)
		} else if len(change.Fields) > 0 && left.entries != nil {
			// Fields that kubectl shares with us would outlive their removal from the manifest.
			change.folded = folding.entries
		}
	}
	if change.Managers = sortedSet(change.Managers); len(change.Fields) > 0 {
		change.Action = Update
		change.payload, err = json.Marshal(desired.Object)
	}
	return change, answer, err
}

func (a *Applier) compareAfterFolding(ctx context.Context, change Change, folding folding) (Change, error) {
	if a.ReadOnly {
		change.Action, change.Fields, change.Managers = Update, folding.stray, sortedSet(folding.managers)
		return change, nil
	}
	live, err := a.writeFolding(ctx, change.Item, change.Version, folding.entries)
	if err != nil {
		return change, err
	}
	change, err = a.Compare(ctx, change.Item, live)
	change.Managers = sortedSet(change.Managers, folding.managers)
	return change, err
}

// Write carries out change, and returns the object as the server now has it.
// It fails with a conflict if the object is no longer at change.Version; clear
// that field to write regardless.
func (a *Applier) Write(ctx context.Context, change Change) (*unstructured.Unstructured, error) {
	if change.Action == Recreate {
		return a.recreate(ctx, change)
	}
	if change.labelsOnly {
		return a.writeLabels(ctx, change)
	}
	if change.folded != nil && change.Version != "" {
		live, err := a.writeFolding(ctx, change.Item, change.Version, change.folded)
		if err != nil {
			return nil, err
		}
		change.Version = live.GetResourceVersion()
	}
	desired := &unstructured.Unstructured{}
	if err := desired.UnmarshalJSON(change.payload); err != nil {
		return nil, err
	}
	// A version alone would not keep an object that has just gone from being created again.
	desired.SetUID(change.UID)
	desired.SetResourceVersion(change.Version)
	return a.send(ctx, change.Item, desired, false)
}

func (a *Applier) send(ctx context.Context, item Item, desired *unstructured.Unstructured, dryRun bool) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(desired.Object)
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: a.FieldManager, Force: new(true), FieldValidation: metav1.FieldValidationStrict}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	answer, err := a.Target.Endpoint(item.Location).Patch(ctx, item.Name, types.ApplyPatchType, body, options)
	a.Target.NoteMissingEndpoint(item.Location, err)
	return answer, err
}
