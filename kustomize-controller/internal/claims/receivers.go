package claims

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	"fairlead.dev/internal/cluster"
	"fairlead.dev/internal/cluster/tracker"
	"fairlead.dev/internal/controller/watch"
	"fairlead.dev/internal/manifest"
	"fairlead.dev/internal/source/sources"
)

// Claim says that an object is, or may be, on its way to another Kustomization.
type Claim struct {
	By types.NamespacedName
	// Doubt is empty if By surely wants the object. Otherwise it says why that cannot be told.
	Doubt string
	// Until is when to ask again although no watch has spoken, or zero.
	Until time.Time
	// Redeclared says that the asker's parent is waiting to create it again, and so does not get further until it has gone.
	Redeclared bool
}

// Question asks who wants the objects that a Kustomization is about to delete.
type Question struct {
	Asker *kustomizev1.Kustomization
	Place Place
	Now   time.Time
	// Watches is woken when an answer may have changed.
	Watches *watch.Subscriber
	IDs     []manifest.ID
	// Children are the Kustomizations that the asker has just applied.
	Children []*kustomizev1.Kustomization
	// Leaving are Kustomizations whose wishes do not count.
	Leaving map[types.NamespacedName]bool
}

// search is the state of answering one Question.
type search struct {
	*Finder
	Question
	// source is the asker's, if it has one.
	source sources.Source
	live   map[types.NamespacedName]*kustomizev1.Kustomization
	seen   map[string]bool
	claims map[manifest.ID]Claim
	// texts holds the mentions in whole artifacts, by digest.
	texts      map[string]*mentions
	redeclared bool
}

// candidate is a Kustomization as it is, or as a parent is going to make it.
type candidate struct {
	*kustomizev1.Kustomization
	name types.NamespacedName
	// parent declares it, and is empty for one that was found in the cluster.
	parent     types.NamespacedName
	generation int
	// namesake is true for the one that will be created under the asker's name once the asker has gone.
	namesake bool
}

// Receivers returns the claims on the question's objects.
func (f *Finder) Receivers(ctx context.Context, question Question) (map[manifest.ID]Claim, error) {
	s := &search{Finder: f, Question: question, seen: map[string]bool{}, claims: map[manifest.ID]Claim{}, texts: map[string]*mentions{}}
	if len(question.IDs) == 0 {
		return s.claims, nil
	}
	var list kustomizev1.KustomizationList
	if err := f.cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	// An asker that is being deleted may have lost its source already.
	s.source, _ = f.builder.Source(ctx, s.Watches, s.Asker)
	s.live = make(map[types.NamespacedName]*kustomizev1.Kustomization, len(list.Items))
	var candidates []candidate
	for i := range list.Items {
		ks, name := &list.Items[i], client.ObjectKeyFromObject(&list.Items[i])
		s.live[name] = ks
		f.unborn.Delete(name)
		outdated := ks.UID == s.Asker.UID && ks.Generation < s.Asker.Generation
		if ks.DeletionTimestamp == nil && !outdated {
			candidates = append(candidates, candidate{Kustomization: ks, name: name})
		}
	}
	// The cache lists in any order, and a message must not change with it.
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.name.String(), b.name.String()) })
	asker := candidate{Kustomization: s.Asker, name: client.ObjectKeyFromObject(s.Asker)}
	namesake := s.namesake(ctx)
	s.redeclared = len(namesake) > 0
	for _, c := range slices.Concat(namesake, s.declaredBy(asker, s.Children), candidates) {
		if err := s.ask(ctx, c); err != nil {
			return nil, err
		}
	}
	// Builds that were cut short would pass for broken ones.
	return s.claims, ctx.Err()
}

// declaredBy gives children the age and status of their live selves.
func (s *search) declaredBy(parent candidate, children []*kustomizev1.Kustomization) []candidate {
	candidates := make([]candidate, len(children))
	for i, child := range children {
		name, ks := client.ObjectKeyFromObject(child), *child
		ks.CreationTimestamp.Reset()
		if live := s.live[name]; live != nil {
			ks.CreationTimestamp, ks.Status = live.CreationTimestamp, live.Status
			if specKey(live) == specKey(child) {
				ks.Spec = live.Spec
			}
		}
		candidates[i] = candidate{Kustomization: &ks, name: name, parent: parent.name, generation: parent.generation + 1}
	}
	return candidates
}

// namesake serves an asker that is being deleted although its parent declares it, as when a rename is reverted.
func (s *search) namesake(ctx context.Context) []candidate {
	parent := s.live[ParentOf(s.Asker)]
	if s.Asker.DeletionTimestamp == nil || parent == nil || parent.DeletionTimestamp != nil ||
		apimeta.IsStatusConditionTrue(parent.Status.Conditions, core.SuspendedCondition) {
		return nil
	}
	// What cannot be had or built here is a doubt of the parent's own.
	source, err := s.builder.Source(ctx, s.Watches, parent)
	if err != nil {
		return nil
	}
	w := s.builtWishes(ctx, s.Watches, parent, source, s.Place.Cluster)
	if w == nil {
		return nil
	}
	declarer := candidate{Kustomization: parent, name: client.ObjectKeyFromObject(parent)}
	for _, c := range s.declaredBy(declarer, w.children) {
		if c.name == client.ObjectKeyFromObject(s.Asker) && s.mayDeclare(ctx, declarer, c) {
			c.namesake = true
			return []candidate{c}
		}
	}
	return nil
}

// ParentOf names the Kustomization that has applied ks. It is empty if none of this install has.
func ParentOf(ks *kustomizev1.Kustomization) types.NamespacedName {
	if parent := tracker.KustomizationLabels.OwnerIn(ks.Labels); parent.Install == "" {
		return parent.NamespacedName
	}
	return types.NamespacedName{}
}

// specKey is equal for specs that differ only in the server's defaults.
func specKey(ks *kustomizev1.Kustomization) string {
	spec := ks.Spec
	spec.PruneGuard, spec.Sync.SelfHeal = cmp.Or(spec.PruneGuard, core.PruneGuardEnabled), nil
	text, _ := json.Marshal([]any{spec, ks.Spec.SelfHeals()}) //nolint:errchkjson // It was decoded from JSON.
	return string(text)
}

// counts reports whether c is to be asked, which is so only once.
func (s *search) counts(ctx context.Context, c candidate) bool {
	spec := specKey(c.Kustomization)
	key := c.name.String() + " " + c.parent.String() + " " + spec
	// The spec that the asker is about to get is a receiver like any other.
	isAsker := !c.namesake && c.name == client.ObjectKeyFromObject(s.Asker) && (s.Asker.DeletionTimestamp != nil || spec == specKey(s.Asker))
	// Where tenants are kept apart, one must not be able to keep another's objects alive.
	if isAsker || s.seen[key] || c.generation > MaxGenerations || s.Leaving[c.name] ||
		!s.builder.Tenancy.MayClaim(ctx, s.Watches, AccessOf(c.Kustomization), s.Asker.Namespace) {
		return false
	}
	s.seen[key] = true
	identity, known := s.knownCluster(ctx, s.Watches, c.Kustomization)
	return c.Spec.KubeConfig == nil || !known || cluster.Same(identity, s.Place.Identity)
}

// ask adds the claims of c and of the children that it declares.
func (s *search) ask(ctx context.Context, c candidate) error {
	if !s.counts(ctx, c) {
		return nil
	}
	for _, w := range s.currentWishes(ctx, c) {
		if err := s.claim(ctx, c, w); err != nil {
			return err
		}
		for _, child := range s.declaredBy(c, w.children) {
			if !s.mayDeclare(ctx, c, child) {
				continue
			}
			if err := s.ask(ctx, child); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayDeclare keeps a tenant from having a child built, with another namespace's
// Secrets, that it might not be allowed to create.
func (s *search) mayDeclare(ctx context.Context, parent, child candidate) bool {
	unrestricted := s.builder.Tenancy.ActsAsController(ctx, s.Watches, AccessOf(parent.Kustomization))
	return parent.Spec.KubeConfig == nil && (child.Namespace == parent.Namespace || unrestricted)
}

func (s *search) claim(ctx context.Context, c candidate, w *wishes) error {
	wanted := slices.DeleteFunc(slices.Clone(s.IDs), func(id manifest.ID) bool { return !w.mayReceive(id) })
	if len(wanted) == 0 {
		return nil
	}
	claim := Claim{By: c.name, Doubt: w.doubt, Until: w.until, Redeclared: s.redeclared}
	// Only now, since this may have to wait for a cluster that is down.
	switch applies, known := s.appliesTo(ctx, s.Watches, c.Kustomization, s.Place); {
	case !known && c.Namespace == s.Asker.Namespace:
		claim.Doubt, claim.Until = cmp.Or(w.doubt, "which cluster that applies to cannot be told"), s.Now.Add(askAgain)
	case !applies && !w.anywhere:
		return nil
	}
	for _, id := range wanted {
		if earlier, found := s.claims[id]; !found || earlier.Doubt != "" && claim.Doubt == "" {
			s.claims[id] = claim
		}
	}
	if c.parent.Name != "" {
		if _, err := s.Follow(ctx, s.Watches, c.parent); err != nil {
			return err
		}
	}
	_, err := s.Follow(ctx, s.Watches, c.name)
	return err
}
