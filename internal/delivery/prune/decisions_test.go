package prune

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/delivery/apply"
	"fairlead.dev/internal/manifest"
)

var (
	now   = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	us    = tracker.Owner{NamespacedName: types.NamespacedName{Namespace: "apps", Name: "shop"}}
	other = tracker.Owner{NamespacedName: types.NamespacedName{Namespace: "apps", Name: "blog"}}

	config    = located("", "ConfigMap", "configmaps", "shop", "config")
	elsewhere = located("", "ConfigMap", "configmaps", "blog", "config")
	account   = located("", "ServiceAccount", "serviceaccounts", "shop", "deployer")
	child     = located("kustomize.fairlead.dev", "Kustomization", "kustomizations", "shop", "child")
	widget    = located("example.com", "Widget", "widgets", "blog", "one")
	gadget    = located("example.com", "Gadget", "gadgets", "blog", "one")
	namespace = located("", "Namespace", "namespaces", "", "shop")
	widgetCRD = located(apply.CRDKind.Group, apply.CRDKind.Kind, "customresourcedefinitions", "", "widgets.example.com")
)

func located(group, kind, resource, namespace, name string) cluster.Location {
	id := manifest.ID{Group: group, Kind: kind, Namespace: namespace, Name: name}
	return cluster.Location{ID: id, Resource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}}
}

func suspendedUntil(end time.Time) map[string]string {
	return map[string]string{core.SuspendAnnotation: "incident", core.SuspendUntilAnnotation: end.Format(time.RFC3339)}
}

func TestTheFateOfALiveObject(t *testing.T) {
	soon, past := now.Add(time.Second), now
	for name, c := range map[string]struct {
		at    cluster.Location
		live  tracker.Stamp
		want  Fate
		until time.Time
	}{
		"ours":                        {at: config, live: tracker.Stamp{Owner: us}, want: ToDelete},
		"without labels":              {at: config, want: Gone},
		"another app's":               {at: config, live: tracker.Stamp{Owner: other}, want: Gone},
		"another install's":           {at: config, live: tracker.Stamp{Owner: tracker.Owner{NamespacedName: us.NamespacedName, Install: "x"}}, want: Gone},
		"being deleted":               {at: config, live: tracker.Stamp{Owner: us, Terminating: true}, want: Terminating},
		"shared with the other kind":  {at: config, live: tracker.Stamp{Owner: us, Shared: true}, want: Kept},
		"protected":                   {at: config, live: tracker.Stamp{Owner: us, Directives: manifest.Directives{NoPrune: true}}, want: Kept},
		"ignored":                     {at: config, live: tracker.Stamp{Owner: us, Directives: manifest.Directives{Ignore: true}}, want: Kept},
		"suspended":                   {at: config, live: tracker.Stamp{Owner: us, Annotations: suspendedUntil(soon)}, want: Held, until: soon},
		"no longer suspended":         {at: config, live: tracker.Stamp{Owner: us, Annotations: suspendedUntil(past)}, want: ToDelete},
		"a suspended Fairlead object": {at: child, live: tracker.Stamp{Owner: us, Annotations: suspendedUntil(soon)}, want: ToDelete},
	} {
		leftover := Leftover{Location: c.at}
		if (Pruner{Owner: us, Now: now}).judge(&leftover, c.live); leftover.Fate != c.want || !leftover.Until.Equal(c.until) {
			t.Errorf("%s: fate %d until %v, want %d until %v", name, leftover.Fate, leftover.Until, c.want, c.until)
		}
	}
}

func TestAContainerStaysForALeftoverInIt(t *testing.T) {
	unlocated := cluster.Location{ID: gadget.ID}
	for name, c := range map[string]struct {
		container cluster.Location
		inner     Leftover
		want      Fate
	}{
		"that is deleted too":      {namespace, Leftover{Location: config, Fate: ToDelete}, ToDelete},
		"that is gone":             {namespace, Leftover{Location: config, Fate: Gone}, ToDelete},
		"that is kept":             {namespace, Leftover{Location: config, Fate: Kept}, Kept},
		"that another app has":     {namespace, Leftover{Location: config, Fate: Gone, adopted: true}, Kept},
		"that is held":             {namespace, Leftover{Location: config, Fate: Held}, Held},
		"that could not be read":   {namespace, Leftover{Location: config, Fate: Unknown}, Held},
		"of another namespace":     {namespace, Leftover{Location: elsewhere, Fate: Kept}, ToDelete},
		"of its kind":              {widgetCRD, Leftover{Location: widget, Fate: Kept}, Kept},
		"of another kind":          {widgetCRD, Leftover{Location: gadget, Fate: Kept}, ToDelete},
		"that may be of its kind":  {widgetCRD, Leftover{Location: unlocated, Fate: Unknown}, Held},
		"beside an ordinary thing": {account, Leftover{Location: config, Fate: Kept}, ToDelete},
	} {
		leftovers := []Leftover{{Location: c.container, Fate: ToDelete}, c.inner}
		if SpareContainers(leftovers); leftovers[0].Fate != c.want {
			t.Errorf("one %s: fate %d, want %d", name, leftovers[0].Fate, c.want)
		}
	}
}

func TestAContainerIsHeldForWhatIsStillInTheSource(t *testing.T) {
	for name, c := range map[string]struct {
		resident Resident
		willAsk  bool
		want     Fate
	}{
		"nobody is asked":       {Resident{Location: config}, false, Held},
		"a person is asked":     {Resident{Location: config}, true, ToDelete},
		"it is protected":       {Resident{Location: config, Protected: true}, true, Held},
		"it is somewhere other": {Resident{Location: elsewhere, Protected: true}, false, ToDelete},
	} {
		leftovers := []Leftover{{Location: namespace, Fate: ToDelete}}
		if HoldOccupied(leftovers, []Resident{c.resident}, c.willAsk); leftovers[0].Fate != c.want {
			t.Errorf("%s: fate %d, want %d", name, leftovers[0].Fate, c.want)
		}
	}
}

func TestTheRunningInstallIsKeptAsAWhole(t *testing.T) {
	for installNamespace, want := range map[string][]Fate{"shop": {Kept, Kept, ToDelete}, "other": {ToDelete, ToDelete, ToDelete}, "": {ToDelete, ToDelete, ToDelete}} {
		leftovers := []Leftover{{Location: namespace, Fate: ToDelete}, {Location: account, Fate: ToDelete, partOfFairlead: true}, {Location: elsewhere, Fate: ToDelete}}
		Pruner{InstallNamespace: installNamespace}.spareInstall(leftovers)
		if got := []Fate{leftovers[0].Fate, leftovers[1].Fate, leftovers[2].Fate}; !slices.Equal(got, want) {
			t.Errorf("installed in %q: fates %v, want %v", installNamespace, got, want)
		}
	}
}

func TestWhatADeletionWaitsFor(t *testing.T) {
	deleted := func(ago time.Duration) Leftover {
		return Leftover{Location: child, Fate: Terminating, deletedAt: now.Add(-ago)}
	}
	unwatched := deleted(0)
	unwatched.unwatched = true
	patient := Pruner{Now: now, Patience: time.Minute}
	for name, c := range map[string]struct {
		pruner Pruner
		next   cluster.Location
		beside Leftover
		want   string
	}{
		"a child that is going":        {patient, account, deleted(20 * time.Second), "deferred for 40s"},
		"one that cannot be watched":   {patient, account, unwatched, "deferred for 5s"},
		"one that has had its time":    {patient, account, deleted(time.Minute), "due"},
		"one of the same stage":        {patient, widget, deleted(0), "due"},
		"the owner itself":             {Pruner{Now: now, Patience: time.Minute, Self: child.ID}, account, deleted(0), "due"},
		"an owner without patience":    {Pruner{Now: now}, account, deleted(0), "due"},
		"a workload that is going":     {patient, account, Leftover{Location: widget, Fate: Terminating, deletedAt: now}, "due"},
		"contents that are going":      {patient, namespace, Leftover{Location: config, Fate: Terminating}, "due"},
		"contents that failed to go":   {patient, namespace, Leftover{Location: config, Fate: ToDelete}, "it still contains ConfigMap/shop/config"},
		"contents that were protected": {patient, namespace, Leftover{Location: config, Fate: Kept}, "it still contains ConfigMap/shop/config"},
	} {
		leftovers, errs := []Leftover{{Location: c.next, Fate: ToDelete}, c.beside}, make([]error, 2)
		due := c.pruner.dueIn(apply.StageOf(c.next.GroupKind()), leftovers, errs)
		got := fmt.Sprint(errs[0])
		if slices.Equal(due, []int{0}) {
			got = "due"
		} else if leftovers[0].Fate == Deferred {
			got = fmt.Sprint("deferred for ", leftovers[0].Until.Sub(now))
		}
		if got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestEachStageDeletesOnlyItsOwnKinds(t *testing.T) {
	var leftovers []Leftover
	for _, at := range []cluster.Location{config, namespace, child, account} {
		leftovers = append(leftovers, Leftover{Location: at, Fate: ToDelete})
	}
	var order []string
	for stage := apply.StageCount - 1; stage >= 0; stage-- {
		for _, i := range (Pruner{Now: now}).dueIn(stage, leftovers, make([]error, len(leftovers))) {
			order, leftovers[i].Fate = append(order, leftovers[i].Kind), Terminating
		}
	}
	if want := []string{"Kustomization", "ConfigMap", "ServiceAccount", "Namespace"}; !slices.Equal(order, want) {
		t.Errorf("deleted %v, want %v", order, want)
	}
}
