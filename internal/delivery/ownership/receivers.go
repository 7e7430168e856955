package ownership

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/sources"
)

// followCommits is how long each new commit to the asker's source has the other apps asked anew.
const followCommits = 2 * time.Minute

// PendingError says that there is no answer yet. Whoever asked is woken when there may be one, or should ask again at Until.
type PendingError struct {
	Reason string
	Until  time.Time
}

func (e *PendingError) Error() string { return e.Reason }

// Question is what one app wants to know of others.
type Question struct {
	// Asker has its own declaration up to date in its status.
	Asker   core.Deliverer
	Cluster core.ClusterIdentity
	Now     time.Time
	// Watches is woken when an answer may have changed.
	Watches *watch.Subscriber
	// Artifact, if set, is the digest of the artifact that the objects have left.
	Artifact string
	// Leaving are the apps that are about to be deleted, and so want nothing.
	Leaving map[manifest.ID]bool
}

// Memory lasts from one question of an app to the next. The zero value is ready for use.
type Memory struct {
	// unclaimed are the objects that nobody wanted, and since is when the last one joined them.
	unclaimed map[manifest.ID]bool
	since     time.Time
	// due holds when each source that is asked becomes overdue, or zero once it has looked.
	due map[sources.Ref]time.Time
	// cutoff is the first update after the sources have looked, or 0. artifact is what the asker had then.
	cutoff   int
	artifact string
	awaited  manifest.ID
}

// Receivers returns the claims on objects that the asker is about to delete. If one has none, it returns a *PendingError until
// the cluster's other sources have looked for changes, and after that its other apps have answered.
func (x *Index) Receivers(ctx context.Context, q Question, memory *Memory, ids []manifest.ID) (map[manifest.ID]Claim, error) {
	var pending *PendingError
	await := func(l lookup) (doubts []doubt) {
		pending, doubts = x.await(ctx, l, q, memory)
		return doubts
	}
	claims, err := x.ask(ctx, q, ids, await)
	if err == nil && memory.note(ids, claims, q.Now) {
		claims, err = x.ask(ctx, q, ids, await)
	}
	switch {
	case err != nil:
		return nil, err
	case len(memory.unclaimed) > 0 && pending != nil:
		return nil, pending
	}
	return claims, nil
}

// Claims returns what is known now of objects that another app would delete.
func (x *Index) Claims(ctx context.Context, q Question, ids []manifest.ID) (map[manifest.ID]Claim, error) {
	return x.ask(ctx, q, ids, func(lookup) []doubt { return nil })
}

// AskAgain has the next question wait for the apps anew, as after a wait for approval.
func (m *Memory) AskAgain() { m.cutoff = 0 }

// note reports whether an object is newly unclaimed.
func (m *Memory) note(ids []manifest.ID, claims map[manifest.ID]Claim, now time.Time) (grown bool) {
	unclaimed := map[manifest.ID]bool{}
	for _, id := range ids {
		// Were an object that waits for a slow source to join again later, that source would be asked anew for ever.
		if claim, claimed := claims[id]; !claimed || claim.awaitsFetch {
			unclaimed[id], grown = true, grown || !m.unclaimed[id]
		}
	}
	if m.unclaimed = unclaimed; grown {
		m.since, m.due, m.cutoff = now, map[sources.Ref]time.Time{}, 0
	}
	return grown
}

// await says what the unclaimed objects wait for, if anything.
func (x *Index) await(ctx context.Context, l lookup, q Question, memory *Memory) (*PendingError, []doubt) {
	pending, doubts := x.awaitSources(ctx, l, memory)
	// The sources were read before this update, so that it shows what they have fetched.
	if err := x.update(ctx); err != nil {
		return &PendingError{Reason: err.Error(), Until: q.Now.Add(askAgain)}, doubts
	}
	// The others answer for their newest inputs, which may have an object back here.
	if own := l.asker; own.outdated != "" || q.Artifact != "" && (len(own.lineage) == 0 || own.lineage[0].Artifact.Digest != q.Artifact) {
		return &PendingError{Reason: Describe(own.id) + " " + cmp.Or(own.outdated, notBuilt), Until: q.Now.Add(askAgain)}, doubts
	}
	if pending != nil {
		return pending, doubts
	}
	// A later commit may give the object to another app after all. But a stream of them must not hold the deletion for ever.
	if memory.cutoff == 0 || memory.artifact != q.Artifact && q.Now.Before(memory.since.Add(followCommits)) {
		memory.cutoff, memory.artifact = x.updates, q.Artifact
	}
	if e := l.awaited(memory.awaited, memory.cutoff); e != nil {
		memory.awaited = e.id
		return &PendingError{Reason: Describe(e.id) + " " + e.outdated, Until: q.Now.Add(askAgain)}, doubts
	}
	return nil, doubts
}

// ask returns the claims by the last declarations. It calls first with the index locked and up to date.
func (x *Index) ask(ctx context.Context, q Question, ids []manifest.ID, first func(lookup) []doubt) (map[manifest.ID]Claim, error) {
	x.subscribe(q.Watches)
	l := lookup{table: &x.table, cluster: q.Cluster, now: q.Now, mayClaim: func(a *app) bool {
		// Where tenants are kept apart, one must not be able to keep another's objects alive.
		return !q.Leaving[a.id] && x.Tenancy.MayClaim(ctx, q.Watches, a.access, q.Asker.GetNamespace())
	}}
	var claims map[manifest.ID]Claim
	var doubts []doubt
	var redeclared bool
	err := func() error {
		x.mu.Lock()
		defer x.mu.Unlock()
		if err := x.update(ctx); err != nil {
			return err
		}
		l.asker = x.evaluate(ctx, q.Watches, appOf(q.Asker))
		doubts = first(l)
		claims, doubts, redeclared = l.claims(ids), append(l.doubts(), doubts...), l.redeclared()
		for i, d := range doubts {
			doubts[i].nearby = d.nearby || l.isNearby(d.entry)
		}
		return nil
	}()
	// This may download, and so holds no lock.
	for _, d := range doubts {
		if len(claims) < len(ids) && !q.Leaving[d.by()] {
			x.addDoubt(ctx, l, d, redeclared, ids, claims)
		}
	}
	return claims, cmp.Or(err, ctx.Err())
}

// addDoubt puts a claim on the objects that d covers and that have none yet.
func (x *Index) addDoubt(ctx context.Context, l lookup, d doubt, redeclared bool, ids []manifest.ID, claims map[manifest.ID]Claim) {
	if d.creators != nil {
		i := slices.IndexFunc(d.creators, func(creator doubt) bool {
			found, _ := x.search(ctx, creator, nil)
			return creator.by() != d.id && l.covers(creator, found, idOfInput(d.input))
		})
		if i < 0 {
			return
		}
		d = d.causedBy(d.creators[i])
	}
	// A wrong path could mean any folder, but hardly the asker's, unless the app is its successor.
	var except []string
	if !d.isNew && d.Child == "" && l.sharesSource(d.entry) {
		except = l.asker.paths
	}
	found, err := x.search(ctx, d, except)
	if found != nil && len(found.children) > 0 {
		d.lapses = cmp.Or(d.lapses, d.abandonedAt)
	}
	claim := Claim{By: d.by(), Doubt: d.Reason, Redeclared: redeclared, awaitsFetch: d.awaitsFetch}
	switch {
	case err != nil:
		claim.Doubt, claim.Until = "its artifact cannot be downloaded", l.now.Add(askAgain)
	case d.awaitsFetch:
		claim.Until = l.now.Add(askAgain)
	case d.Until != nil && l.now.Before(d.Until.Time):
		claim.Until = d.Until.Time
	case l.now.Before(d.lapses):
		claim.Until = d.lapses
	}
	for _, id := range ids {
		if _, claimed := claims[id]; !claimed && l.covers(d, found, id) {
			claims[id] = claim
		}
	}
}

// search returns nil for a doubt without files.
func (x *Index) search(ctx context.Context, d doubt, except []string) (*Mentions, error) {
	if d.files == nil {
		return nil, nil
	}
	key := fmt.Sprintf("%s %q %q", d.files.Digest, d.Paths, except)
	if found, known := x.mentions.Get(key); known {
		return found, nil
	}
	tree, err := x.Artifacts.Get(ctx, *d.files)
	if err != nil {
		return nil, err
	}
	found := ReadMentions(tree, d.Paths, except)
	x.mentions.Put(key, found, found.size())
	return found, nil
}

// StillWants reports whether owner, whose labels are on an object in the asker's cluster, wants it or might.
// It returns a *PendingError while owner has not said.
func (x *Index) StillWants(ctx context.Context, q Question, owner, id manifest.ID) (bool, error) {
	view, err := x.follow(ctx, q.Watches, owner)
	if view.Item == nil || view.Item.terminating {
		return false, err
	}
	// What it has applied does not matter here.
	a := *view.Item
	a.declared.AppliedVersions = nil
	e := x.evaluate(ctx, q.Watches, &a)
	switch {
	case e.outdated != "":
		return true, &PendingError{Reason: Describe(owner) + " " + e.outdated}
	case !e.appliesTo(q.Cluster):
		return false, nil
	case e.declares(hashOf(id)) || !e.hasArtifact():
		return true, nil
	}
	return slices.ContainsFunc(e.doubts, func(d doubt) bool {
		if d.Child != "" || d.Kind != "" && d.Kind != id.Kind {
			return false
		}
		found, _ := x.search(ctx, d, nil)
		return found == nil || found.opaque || found.own.mayDeclare(id, d.Namespace, d.Affixed)
	}), ctx.Err()
}

// DeletedWith returns the child of parent that app is, or goes with if that child is pruned. It is empty if there is none.
func (x *Index) DeletedWith(ctx context.Context, sub *watch.Subscriber, app, parent manifest.ID) (manifest.ID, error) {
	for generation := 0; generation < maxGenerations && app.Name != "" && parent.Name != ""; generation++ {
		view, err := x.follow(ctx, sub, app)
		if view.Item == nil || view.Item.protected || generation > 0 && view.Item.orphans {
			return manifest.ID{}, err
		}
		if view.Item.parent == parent {
			return app, nil
		}
		app = view.Item.parent
	}
	return manifest.ID{}, nil
}
