package ownership

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/source/sources"
)

var (
	now     = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	moved   = manifest.ID{Kind: "ConfigMap", Namespace: "shop", Name: "moved"}
	values  = manifest.ID{Kind: "ConfigMap", Namespace: "a", Name: "values"}
	role    = manifest.ID{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole", Name: "reader"}
	staging = core.ClusterIdentity{Host: "https://staging", UID: "1"}
)

// entryOf makes a current Kustomization "<namespace>/<name>" with a source of its own.
func entryOf(name string, edits ...func(*entry)) *entry {
	namespace, name, _ := strings.Cut(name, "/")
	e := &entry{app: &app{
		id: IDOf(Kustomization, types.NamespacedName{Namespace: namespace, Name: name}), reconciled: true, created: now,
	}}
	e.lineage = []sources.Source{{Ref: sources.Ref{Namespace: namespace, Name: name}, Artifact: core.Artifact{Digest: "sha256:1"}}}
	for _, edit := range edits {
		edit(e)
	}
	e.noteInputs()
	return e
}

func declaring(id manifest.ID) func(*entry) {
	return func(e *entry) { h := hashOf(id); e.declared.Objects = append(e.declared.Objects, h[:]...) }
}

func in(cluster core.ClusterIdentity) func(*entry) {
	return func(e *entry) { e.access.KubeConfig, e.declared.Cluster = &core.KubeConfig{}, &cluster }
}

func childOf(name string) func(*entry) { return func(e *entry) { e.parent = entryOf(name).id } }

func doubting(unknown core.UnknownObjects) func(*entry) {
	return func(e *entry) { e.doubts = append(e.doubts, doubt{entry: e, UnknownObjects: unknown}) }
}

func withValues(e *entry) {
	e.values = []sources.Ref{{Kind: values.Kind, Namespace: values.Namespace, Name: values.Name}}
}

func changingValues(e *entry) { e.declared.PendingInputs = pack([]hash{hashOf(values)}) }

func failingFor(outage time.Duration) func(*entry) {
	return func(e *entry) {
		e.lineage[0].State = sources.State{Reconciled: true, Polls: true, Failing: true, StuckSince: now.Add(-outage)}
	}
}

func holding(id manifest.ID) func(*entry) { return func(e *entry) { e.holds = append(e.holds, id) } }

func lackingValues(e *entry) {
	withValues(e)
	e.declared.Inputs = []core.DeclarationInput{{Kind: values.Kind, Namespace: values.Namespace, Name: values.Name}}
}

func abandoned(e *entry)            { e.abandonedAt = now }
func withNewGeneratorSpec(e *entry) { e.lineage[0].Generated = &sources.Generation{OldSpec: true} }
func sourceSuspended(e *entry)      { e.lineage[0].State.Suspended = true }
func ownersSource(e *entry)         { e.lineage[0].Ref = sources.Ref{Namespace: "shop", Name: "from"} }
func occupyingShop(e *entry)        { e.occupied = []string{"shop"} }
func targetingShop(e *entry)        { e.namespace = "shop" }
func outdatedLater(e *entry)        { e.outdated, e.since = notBuilt, 1 }
func reconfigured(e *entry)         { e.reconfigured = true }
func outdated(e *entry)             { e.outdated = notBuilt }
func newSpec(e *entry)              { e.outdated, e.generation = notBuilt, 2 }
func terminating(e *entry)          { e.terminating = true }
func orphaning(e *entry)            { e.orphans = true }
func notPruning(e *entry)           { e.keepsDropped = true }
func withoutArtifact(e *entry)      { e.lineage[0].Artifact.Digest = "" }
func suspended(e *entry)            { e.suspended = true }
func lost(e *entry)                 { e.access.KubeConfig, e.declared.ClusterUnknown = &core.KubeConfig{}, true }
func release(e *entry)              { e.id = IDOf(HelmRelease, nameOf(e.id)) }
func unseenForLong(e *entry) {
	e.outdated, e.reconciled, e.created = notBuilt, false, now.Add(-firstFetch)
}

func lookupOf(asker *entry, cluster core.ClusterIdentity, others ...*entry) lookup {
	t := newTable()
	for _, e := range others {
		t.add(e)
	}
	return lookup{table: &t, asker: asker, cluster: cluster, now: now, mayClaim: func(a *app) bool { return a.id.Namespace != "tenant" }}
}

// verdict words what becomes of an object, where no doubt has files.
func verdict(l lookup, id manifest.ID) string {
	if e := l.awaited(manifest.ID{}, 0); e != nil {
		return "waits for " + e.id.Name
	}
	if claim, found := l.claims([]manifest.ID{id})[id]; found && claim.Doubt == "" {
		return "moves to " + claim.By.Name
	} else if found {
		return "may move to " + claim.By.Name
	}
	for _, d := range l.doubts() {
		d.nearby = d.nearby || l.isNearby(d.entry)
		claims := map[manifest.ID]Claim{}
		if new(Index).addDoubt(context.Background(), l, d, false, []manifest.ID{id}, claims); len(claims) > 0 {
			return "may move to " + d.by().Name
		}
	}
	return "is deleted"
}

func TestWhatBecomesOfAnObjectThatItsOwnerDrops(t *testing.T) {
	from, to := entryOf("shop/from").id, entryOf("a/to").id
	brokenChart := doubting(core.UnknownObjects{Namespace: "shop"})
	brokenElsewhere, reader := doubting(core.UnknownObjects{Namespace: "b"}), entryOf("a/to", withValues)
	soon, past := new(metav1.NewTime(now.Add(time.Second))), new(metav1.NewTime(now))
	nextSpec := core.UnknownObjects{Child: from.Encode()}
	for _, c := range []struct {
		why     string
		asker   []func(*entry)
		cluster core.ClusterIdentity
		others  []*entry
		id      manifest.ID
		want    string
	}{
		{why: "nobody wants it", others: []*entry{entryOf("a/to", declaring(role))}, want: "is deleted"},
		{why: "a Kustomization wants it", others: []*entry{entryOf("a/to", declaring(moved))}, want: "moves to to"},
		{why: "a release of the same name wants it", others: []*entry{entryOf("shop/from", release, declaring(moved))}, want: "moves to from"},
		{why: "of two the first is named", others: []*entry{entryOf("a/y", declaring(moved)), entryOf("a/x", declaring(moved))}, want: "moves to x"},
		{why: "the owner's older declaration has it", others: []*entry{entryOf("shop/from", declaring(moved))}, want: "is deleted"},
		{why: "an app that is being deleted wants it", others: []*entry{entryOf("a/to", declaring(moved), terminating)}, want: "is deleted"},
		{why: "another tenant wants it", others: []*entry{entryOf("tenant/to", declaring(moved)), entryOf("tenant/x", outdated)}, want: "is deleted"},

		{why: "an answer is out of date", others: []*entry{entryOf("a/to", outdated)}, want: "waits for to"},
		{why: "only since a later commit", others: []*entry{entryOf("a/to", outdatedLater, childOf("a/root"))}, want: "is deleted"},
		{why: "before which it was wanted", others: []*entry{entryOf("a/to", outdatedLater, declaring(moved))}, want: "moves to to"},
		{why: "only since a later edit by hand", others: []*entry{entryOf("a/to", outdatedLater, reconfigured)}, want: "is deleted"},
		{why: "since its parent's apply", others: []*entry{entryOf("a/to", outdatedLater, reconfigured, childOf("a/root"))}, want: "waits for to"},
		{
			why:    "since another app has applied its values",
			others: []*entry{entryOf("a/to", outdatedLater, reconfigured, withValues), entryOf("a/x", declaring(values))}, want: "waits for to",
		},
		{why: "helm-controller has never run", others: []*entry{entryOf("a/to", release, unseenForLong)}, want: "is deleted"},
		{why: "the same for a child", others: []*entry{entryOf("a/to", release, unseenForLong, childOf("shop/from"))}, want: "waits for to"},
		{why: "helm-controller is down", others: []*entry{entryOf("a/to", release, unseenForLong), entryOf("a/x", release)}, want: "waits for to"},

		{why: "it is wanted in another cluster", others: []*entry{entryOf("a/to", declaring(moved), in(staging))}, want: "is deleted"},
		{why: "an answer for another cluster is out of date", others: []*entry{entryOf("a/to", in(staging), outdated)}, want: "is deleted"},
		{why: "a new spec could name this cluster", others: []*entry{entryOf("a/to", in(staging), newSpec)}, want: "waits for to"},
		{
			why: "the cluster has two addresses", cluster: core.ClusterIdentity{Host: "https://other", UID: "1"},
			others: []*entry{entryOf("a/to", declaring(moved), in(staging))}, want: "moves to to",
		},
		{
			why: "two clusters have one address", cluster: core.ClusterIdentity{Host: staging.Host, UID: "2"},
			others: []*entry{entryOf("a/to", declaring(moved), in(staging))}, want: "is deleted",
		},
		{why: "a neighbour's cluster is unknown", others: []*entry{entryOf("shop/to", declaring(moved), lost)}, want: "may move to to"},
		{why: "a stranger's cluster is unknown", others: []*entry{entryOf("a/to", declaring(moved), lost)}, want: "is deleted"},

		{why: "a neighbour could want anything", others: []*entry{entryOf("shop/to", doubting(core.UnknownObjects{}))}, want: "may move to to"},
		{why: "a stranger could", others: []*entry{entryOf("a/to", doubting(core.UnknownObjects{}))}, want: "is deleted"},
		{
			why: "a sibling could", asker: []func(*entry){childOf("b/root")},
			others: []*entry{entryOf("b/root", declaring(to)), entryOf("a/to", childOf("b/root"), doubting(core.UnknownObjects{}))}, want: "may move to to",
		},
		{why: "a chart for its namespace is broken", others: []*entry{entryOf("a/to", doubting(core.UnknownObjects{Namespace: "shop"}))}, want: "may move to to"},
		{why: "and the owner drops that too", others: []*entry{entryOf("a/to", brokenChart, childOf("shop/from"))}, want: "is deleted"},
		{
			why:    "and another app drops its parent",
			others: []*entry{entryOf("a/root"), entryOf("a/x", childOf("a/root"), declaring(to)), entryOf("a/to", brokenChart, childOf("a/x"))}, want: "is deleted",
		},
		{
			why:    "and is moving itself",
			others: []*entry{entryOf("a/x", declaring(to)), entryOf("a/to", brokenChart, childOf("shop/from"))}, want: "may move to to",
		},
		{
			why: "and the owner would orphan its objects if it were deleted itself", asker: []func(*entry){orphaning},
			others: []*entry{entryOf("a/to", brokenChart, childOf("shop/from"))}, want: "is deleted",
		},
		{
			why:    "and its parent drops it, but does not prune",
			others: []*entry{entryOf("a/root", notPruning), entryOf("a/to", brokenChart, childOf("a/root"))}, want: "may move to to",
		},
		{
			why:    "and its parent goes without it",
			others: []*entry{entryOf("a/root", orphaning, terminating), entryOf("a/to", brokenChart, childOf("a/root"))}, want: "may move to to",
		},
		{
			why:    "and its parent cannot tell, for want of an artifact",
			others: []*entry{entryOf("a/root", withoutArtifact), entryOf("a/to", brokenChart, childOf("a/root"))}, want: "may move to to",
		},
		{
			why:    "and only another tenant wants the chart's release",
			others: []*entry{entryOf("tenant/x", declaring(to)), entryOf("a/to", brokenChart, childOf("shop/from"))}, want: "is deleted",
		},
		{why: "a chart for another is", others: []*entry{entryOf("shop/to", doubting(core.UnknownObjects{Namespace: "a"}))}, want: "is deleted"},
		{why: "and it has no namespace", id: role, others: []*entry{entryOf("shop/to", doubting(core.UnknownObjects{Namespace: "a"}))}, want: "may move to to"},
		{why: "another kind has a secret name", others: []*entry{entryOf("shop/to", doubting(core.UnknownObjects{Kind: "Secret"}))}, want: "is deleted"},

		{why: "a neighbour's source fails", others: []*entry{entryOf("shop/to", failingFor(time.Hour))}, want: "may move to to"},
		{why: "it has never had an artifact", others: []*entry{entryOf("shop/to", failingFor(time.Hour), withoutArtifact)}, want: "may move to to"},
		{why: "a stranger's does", others: []*entry{entryOf("a/to", failingFor(time.Hour))}, want: "is deleted"},
		{why: "a neighbour's has for long", others: []*entry{entryOf("shop/to", failingFor(longOutage))}, want: "is deleted"},
		{why: "that of an app with objects here has", others: []*entry{entryOf("a/to", failingFor(longOutage), occupyingShop)}, want: "may move to to"},
		{why: "that of an app for this namespace has", others: []*entry{entryOf("a/to", failingFor(longOutage), targetingShop)}, want: "may move to to"},
		{why: "it fails and is suspended", others: []*entry{entryOf("shop/to", failingFor(0), sourceSuspended)}, want: "is deleted"},
		{why: "it fails in another cluster", others: []*entry{entryOf("shop/to", failingFor(0), in(staging))}, want: "is deleted"},
		{why: "it fails for an app that is dropped", others: []*entry{entryOf("shop/to", failingFor(0), childOf("shop/from"))}, want: "is deleted"},
		{
			why: "it is the one that has brought the commit", asker: []func(*entry){failingFor(0)},
			others: []*entry{entryOf("shop/to", failingFor(0), ownersSource)}, want: "is deleted",
		},
		{why: "a suspended generator has a new spec", others: []*entry{entryOf("shop/to", withNewGeneratorSpec, sourceSuspended)}, want: "may move to to"},

		{why: "a neighbour will change another's values", others: []*entry{entryOf("shop/x", changingValues), entryOf("a/to", withValues)}, want: "may move to to"},
		{why: "a stranger will", others: []*entry{entryOf("a/x", changingValues), entryOf("a/to", withValues)}, want: "is deleted"},
		{why: "nobody reads them", others: []*entry{entryOf("shop/x", changingValues), entryOf("shop/to")}, want: "is deleted"},
		{why: "another tenant says so", others: []*entry{entryOf("tenant/x", changingValues), entryOf("shop/to", withValues)}, want: "is deleted"},
		{why: "the owner's upgrade will", asker: []func(*entry){release, changingValues}, others: []*entry{entryOf("a/to", withValues)}, want: "may move to to"},

		{why: "a broken neighbour has another's values", others: []*entry{entryOf("shop/x", brokenElsewhere, holding(values)), reader}, want: "may move to to"},
		{why: "a broken stranger has", others: []*entry{entryOf("a/x", brokenElsewhere, holding(values)), reader}, want: "is deleted"},
		{why: "a neighbour that is long broken has", others: []*entry{entryOf("shop/x", brokenElsewhere, abandoned, holding(values)), reader}, want: "is deleted"},
		{why: "a broken neighbour has not", others: []*entry{entryOf("shop/x", brokenElsewhere), reader}, want: "is deleted"},
		{
			why: "a broken neighbour has the source that has brought the commit", asker: []func(*entry){failingFor(0)},
			others: []*entry{
				entryOf("shop/x", brokenElsewhere, holding(idOfInput(sources.Ref{Namespace: "shop", Name: "from"}))), entryOf("shop/to", ownersSource),
			},
			want: "is deleted",
		},
		{
			why: "a child with a new spec has another's values",
			others: []*entry{
				entryOf("shop/root", doubting(core.UnknownObjects{Child: entryOf("b/x").id.Encode(), Namespace: "b"})), entryOf("b/x", holding(values)), reader,
			},
			want: "may move to to",
		},
		{
			why:    "a broken neighbour could create values that are missing",
			others: []*entry{entryOf("shop/x", doubting(core.UnknownObjects{Namespace: "a"})), entryOf("a/to", lackingValues)}, want: "may move to to",
		},
		{why: "not in that namespace", others: []*entry{entryOf("shop/x", brokenElsewhere), entryOf("a/to", lackingValues)}, want: "is deleted"},
		{why: "a neighbour's broken chart has children", others: []*entry{entryOf("shop/x", release, brokenElsewhere, holding(to))}, want: "may move to x"},
		{why: "a stranger's has", others: []*entry{entryOf("a/x", release, brokenElsewhere, holding(to))}, want: "is deleted"},

		{why: "a new source is being fetched", others: []*entry{entryOf("a/to", doubting(core.UnknownObjects{Until: soon}))}, want: "may move to to"},
		{why: "that has taken too long", others: []*entry{entryOf("a/to", doubting(core.UnknownObjects{Until: past}))}, want: "is deleted"},
		{why: "but not for a neighbour", others: []*entry{entryOf("shop/to", doubting(core.UnknownObjects{Until: past}))}, want: "may move to to"},
		{
			why: "nor for the parent", asker: []func(*entry){declaring(to)},
			others: []*entry{entryOf("a/to", childOf("shop/from"), doubting(core.UnknownObjects{Until: past}))},
			want:   "may move to to",
		},
		{why: "the owner's next spec could want it", others: []*entry{entryOf("shop/root", doubting(nextSpec))}, want: "may move to from"},
		{
			why:   "the owner's chart is about to bring too many children to name",
			asker: []func(*entry){release, doubting(core.UnknownObjects{Reason: reasonTooMuch})}, want: "may move to from",
		},
		{
			why:   "or one with a secret name",
			asker: []func(*entry){release, doubting(core.UnknownObjects{Reason: reasonUnnamedChild})}, want: "may move to from",
		},
		{
			why: "the deleted owner's parent will make it again", asker: []func(*entry){terminating, childOf("shop/root"), declaring(moved)},
			others: []*entry{entryOf("shop/root", declaring(from))}, want: "moves to from",
		},
		{
			why: "unless it is suspended", asker: []func(*entry){terminating, childOf("shop/root"), declaring(moved)},
			others: []*entry{entryOf("shop/root", declaring(from), suspended, doubting(nextSpec))}, want: "is deleted",
		},
	} {
		if c.id.Name == "" {
			c.id = moved
		}
		if got := verdict(lookupOf(entryOf("shop/from", c.asker...), c.cluster, c.others...), c.id); got != c.want {
			t.Errorf("%s: the object %s, want: %s", c.why, got, c.want)
		}
	}
}

func TestALookupMeetsOnlyTheAppsThatConcernIt(t *testing.T) {
	met := map[int]int{}
	for _, apps := range []int{10, 10_000} {
		others := []*entry{entryOf("a/to", declaring(moved))}
		for i := range apps {
			others = append(others, entryOf(fmt.Sprint("a/app", i), declaring(manifest.ID{Kind: "ConfigMap", Name: fmt.Sprint(i)})))
		}
		l := lookupOf(entryOf("shop/from"), core.ClusterIdentity{}, others...)
		l.mayClaim = func(*app) bool { met[apps]++; return true }
		if got := verdict(l, moved) + ", " + verdict(l, role); got != "moves to to, is deleted" {
			t.Errorf("among %d apps: %s", apps, got)
		}
		for _, e := range others {
			l.remove(e)
		}
		if left := len(l.entries) + len(l.objects) + len(l.outdated) + len(l.doubtful) + len(l.readers) + len(l.lacking); left > 0 {
			t.Errorf("%d keys outlive their apps", left)
		}
	}
	if met[10] != 1 || met[10_000] != 1 {
		t.Errorf("want one app to be looked at, got %v", met)
	}
}

func TestWhatADeletionNeedsOfASource(t *testing.T) {
	at := func(offset time.Duration) string { return now.Add(offset).Format(time.RFC3339Nano) }
	running, since := sources.State{Reconciled: true}, now.Add(-10*time.Second)
	for _, c := range []struct {
		why          string
		source       sources.Source
		since, asked time.Time
		want         fetchStep
	}{
		{"it was never asked", sources.Source{State: running}, since, time.Time{}, askToFetch},
		{"it last looked before the deletion", sources.Source{State: running, Requested: at(-time.Minute), Handled: at(-time.Minute)}, since, time.Time{}, askToFetch},
		{"it has looked since", sources.Source{State: running, Handled: at(-time.Second)}, since, time.Time{}, fetched},
		{"someone else has asked since", sources.Source{State: running, Requested: at(-5 * time.Second)}, since, time.Time{}, awaitFetch},
		{"it has only just looked for another", sources.Source{State: running, Requested: at(-time.Second), Handled: at(-time.Second)}, now, time.Time{}, awaitFetch},
		{"our request is on its way", sources.Source{State: running}, since, now.Add(-time.Second), awaitFetch},
		{"the last request is no time", sources.Source{State: running, Requested: "now", Handled: "now"}, since, time.Time{}, askToFetch},
		{"the last request lies in the future", sources.Source{State: running, Requested: at(time.Hour), Handled: at(time.Hour)}, since, time.Time{}, askToFetch},
		{"it does not answer", sources.Source{State: running, Requested: at(-fetchTimeout)}, now.Add(-fetchTimeout), time.Time{}, awaitFetch},
		{"it is suspended", sources.Source{State: sources.State{Reconciled: true, Suspended: true}}, since, time.Time{}, cannotFetch},
		{"no controller has seen it", sources.Source{}, since, time.Time{}, cannotFetch},
	} {
		if got := nextFetchStep(c.source, c.since, c.asked, now, fetchGap); got != c.want {
			t.Errorf("%s: got step %d, want %d", c.why, got, c.want)
		}
	}
}

func TestWhatTheFilesOfAnUnbuiltKustomizationMayDeclare(t *testing.T) {
	config := func(name string) string { return "kind: ConfigMap\nmetadata: {name: " + name + ", namespace: shop}\n" }
	wide := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	const child = "apiVersion: kustomize.fairlead.dev/v1\nspec: {path: ./child}"
	childWith := func(spec string) map[string]string {
		return map[string]string{"to/a.yaml": "apiVersion: kustomize.fairlead.dev/v1\nspec: {" + spec + "}\n---\nsourceRef: {name: charts}"}
	}
	for _, c := range []struct {
		why     string
		files   map[string]string
		unknown core.UnknownObjects
		want    bool
	}{
		{why: "it is there, beside a syntax error", files: map[string]string{"to/a.yaml": config("moved") + "{"}, want: true},
		{why: "another name is", files: map[string]string{"to/a.yaml": config("other"), "elsewhere/a.yaml": config("moved")}},
		{why: "another kind is", files: map[string]string{"to/a.yaml": "kind: Secret\nmetadata: {name: moved, namespace: shop}"}},
		{why: "all goes to another namespace", files: map[string]string{"to/a.yaml": config("moved")}, unknown: core.UnknownObjects{Namespace: "a"}},
		{why: "a name is a variable", files: map[string]string{"to/a.yaml": config("${x}")}, want: true},
		{why: "the spec has a suffix", files: map[string]string{"to/a.yaml": config("mov")}, unknown: core.UnknownObjects{Affixed: true}, want: true},
		{why: "a patch renames", files: map[string]string{"to/a.yaml": config("a"), "to/p.yaml": "- path: /metadata/name"}, want: true},
		{why: "a base has it", files: map[string]string{"to/kustomization.yaml": "resources: [../base]", "base/a.yaml": config("moved")}, want: true},
		{why: "a child has it", files: map[string]string{"to/a.yaml": child, "child/a.yaml": config("moved")}, want: true},
		{why: "a child has the same source", files: childWith("sourceRef: {kind: GitRepository, name: repo}")},
		{why: "a child has another", files: childWith("sourceRef: {kind: GitRepository, name: other}"), want: true},
		{why: "of another kind", files: childWith("sourceRef: {kind: Bucket, name: repo}"), want: true},
		{why: "in another namespace", files: childWith("sourceRef: {kind: GitRepository, name: repo, namespace: b}"), want: true},
		{why: "and applies elsewhere", files: childWith("targetNamespace: b, sourceRef: {kind: GitRepository, name: other}")},
		{why: "or perhaps here", files: childWith("targetNamespace: sh${x}, sourceRef: {kind: GitRepository, name: other}"), want: true},
		{why: "a chart could have it", files: map[string]string{"to/a.yaml": "apiVersion: helm.fairlead.dev/v1\nspec: {targetNamespace: shop}"}, want: true},
		{
			why:   "so could a child's chart",
			files: map[string]string{"to/a.yaml": child, "child/a.yaml": "apiVersion: helm.fairlead.dev/v1\nspec: {targetNamespace: shop}"}, want: true,
		},
		{why: "the path is wrong", files: map[string]string{"elsewhere/a.yaml": config("moved")}, want: true},
		{why: "and only the owner's folder has it", files: map[string]string{"from/a.yaml": config("moved")}},
		{why: "it is in UTF-16", files: map[string]string{"to/a.yaml": wide(config("moved"))}, want: true},
		{why: "another object is in UTF-16", files: map[string]string{"to/a.yaml": wide(config("other"))}},
		{why: "a manifest is binary", files: map[string]string{"to/a.yaml": "\x00GITCRYPT\x00\xfe\x81\x9a\x10"}, want: true},
		{why: "a picture is", files: map[string]string{"to/logo.png": "\x89PNG\x00\xfe"}},
	} {
		content := map[string][]byte{}
		for name, text := range c.files {
			content[name] = []byte(text)
		}
		found := ReadMentions(artifact.FromFiles(content), []string{"/to"}, []string{"/from"})
		c.unknown.Source = &core.DeclarationInput{Kind: "GitRepository", Namespace: "shop", Name: "repo"}
		d := doubt{entry: entryOf("shop/to"), UnknownObjects: c.unknown, nearby: true}
		if got := lookupOf(entryOf("shop/from"), core.ClusterIdentity{}).covers(d, found, moved); got != c.want {
			t.Errorf("%s: got %t", c.why, got)
		}
	}
}
