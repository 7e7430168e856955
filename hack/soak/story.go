package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	commitsPerSeed = 10
	clockLayout    = "15:04:05.000"
	// trapPatience is how long a fault waits for its write before it strikes anyway.
	trapPatience = 2500 * time.Millisecond
	// slowRecovery is worth a line in the output.
	slowRecovery = 45 * time.Second
)

// story is one seed's run. The seed fixes its commits and faults, but not how the controllers interleave with them.
type story struct {
	publisher
	seed   int
	random *rand.Rand
	faults []fault
	// scheduled is a fault that has yet to strike, if it has a name.
	scheduled fault
	model     *model
	// uids holds each object's UID when it was first seen.
	uids     map[id]types.UID
	rollouts rollouts
	// awaitsWindows keeps plans that wait for a window from being approved.
	awaitsWindows bool
	tearingDown   atomic.Bool

	mu     sync.Mutex
	events []string
	alerts []alert
	// violation holds what the controllers have done and must not have.
	violation error
}

func newStory(r *rig, seed int, faults []fault, scheduled fault) *story {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	return &story{
		publisher: publisher{rig: r, name: fmt.Sprint("seed-", seed)},
		seed:      seed, random: random, faults: faults, scheduled: scheduled, model: newModel(seed, random, r.passwords),
		uids: map[id]types.UID{}, rollouts: rollouts{byVersion: map[string]*rollout{}},
	}
}

func (s *story) tell(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, time.Now().Format(clockLayout)+" "+fmt.Sprintf(format, args...))
}

// violated fails the seed at the end of this phase, unless err is nil.
func (s *story) violated(by any, err error) {
	if err == nil {
		return
	}
	s.tell("violation: %s: %s", by, err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.violation = errors.Join(s.violation, fmt.Errorf("%s: %w", by, err))
}

func (s *story) violations() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.violation
}

func (s *story) begin() error {
	if err := errors.Join(s.start(), s.createNamespace(s.name)); err != nil {
		return err
	}
	if err := s.publish("Declare the apps"); err != nil {
		return err
	}
	root := s.model.kustomization(s.name, "root", "GitRepository", "./cluster", "")
	for _, manifest := range append(s.sourceManifests(), root) {
		if err := s.create(s.name, manifest); err != nil {
			return err
		}
	}
	return s.awaitNamespace(s.equalsGit)
}

func (s *story) play() error {
	scheduleFrom := s.random.IntN(commitsPerSeed / 2)
	for i := range commitsPerSeed {
		if err := s.step(i >= scheduleFrom && s.scheduled.name != ""); err != nil {
			return err
		}
	}
	// Other faults may have stood in the way of the scheduled one.
	occasion := s.newBlow()
	err := s.await(func() error {
		if s.scheduled.name != "" && !s.strike(s.scheduled, occasion, s.leaders.of(cmp.Or(s.scheduled.victim, sourceController))) {
			return fmt.Errorf("the fault %q cannot strike", s.scheduled.name)
		}
		return nil
	})
	return errors.Join(err, s.publish(s.model.mend()+"; "+s.model.mendProduction()))
}

// publish commits the model, and puts a new version of the production chart in its repository.
func (s *story) publish(message string) error {
	s.tell("commit: %s", message)
	for _, p := range s.model.production {
		if s.rollouts.add(p) && p.kind == "HelmRelease" {
			if err := s.charts.publish(s.name, p.chartVersion(), p.chart(s.passwords)); err != nil {
				return err
			}
		}
	}
	return s.commit(message, s.model.files(s.name))
}

func (s *story) newBlow() blow {
	return blow{rig: s.rig, seed: s.name, random: rand.New(rand.NewPCG(s.random.Uint64(), 0))}
}

func (s *story) strike(chosen fault, occasion blow, sender string) bool {
	if occasion.sender = sender; !chosen.strike(occasion) {
		return false
	}
	s.struck.add(chosen.name)
	s.tell("fault: %s, at a write of %s", chosen.name, sender)
	return true
}

// step makes a commit, and mostly a fault while the controllers are carrying it out.
func (s *story) step(scheduled bool) error {
	s.approveSome()
	edits := make([]string, 1+s.random.IntN(3))
	for i := range edits {
		edits[i] = s.model.edit()
	}
	edits = append(edits, s.model.editProduction()...)
	if s.random.IntN(3) == 0 {
		s.tell("push images")
		if err := s.pushImages(); err != nil {
			return err
		}
	}
	chosen, spared, skip := pickFault(s.random, s.faults), s.random.IntN(3) == 0, s.random.IntN(24)
	if scheduled {
		chosen, spared, skip = s.scheduled, false, skip/4
	}
	occasion, struck := s.newBlow(), make(chan bool, 1)
	strike := func(sender string) { struck <- !spared && s.strike(chosen, occasion, sender) }
	bystander := cmp.Or(chosen.victim, pick(s.random, allControllers))
	armed := &trap{
		counts: func(w write) bool { return chosen.victim == "" || chosen.victim == controllerOf(w.sender) },
		skip:   skip, late: s.random.IntN(2) == 0, strike: strike,
	}
	// Some commits follow at once, and some find the cluster at rest.
	pause := time.Duration(s.random.IntN(4)) * 300 * time.Millisecond
	if err := s.publish(strings.Join(edits, "; ")); err != nil {
		return err
	}
	s.api.arm(s.name, armed)
	var hit bool
	select {
	case hit = <-struck:
	case <-time.After(trapPatience):
		// A trap that has sprung at the last moment counts as a hit.
		hit = !s.api.disarm(s.name) || !spared && s.strike(chosen, occasion, s.leaders.of(bystander))
	}
	if scheduled && hit {
		s.scheduled = fault{}
	}
	select {
	case <-time.After(pause):
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

// judge lets the windows open by themselves. The other phases save that wait by approving.
func (s *story) judge() error {
	s.awaitsWindows = true
	defer func() { s.awaitsWindows = false }()
	var obstacle error
	started := time.Now()
	err := s.awaitNamespace(func(live snapshot) error {
		err := s.equalsGit(live)
		obstacle = cmp.Or(err, obstacle)
		return err
	})
	if err != nil {
		return err
	}
	if took := time.Since(started); took > slowRecovery {
		log.Printf("  seed %d took %.0f s, and last waited because %.300q", s.seed, took.Seconds(), obstacle)
		err = s.saveEvidence()
	}
	return errors.Join(err, s.checkHistory())
}

// tearDown shows that the inventories were whole: deleting the root must leave nothing.
func (s *story) tearDown() error {
	s.tell("delete the root")
	s.tearingDown.Store(true)
	remove := func(kind, name string) error {
		return s.client.Resource(resourceOf(kind)).Namespace(s.name).Delete(s.ctx, name, metav1.DeleteOptions{})
	}
	if err := remove("Kustomization", "root"); err != nil {
		return err
	}
	if err := s.await(func() error { return s.isEmpty(managedKinds) }); err != nil {
		return err
	}
	for _, kind := range sourceKinds {
		if err := remove(kind, "main"); err != nil {
			return err
		}
	}
	return s.await(func() error { return s.isEmpty(sourceKinds) })
}

// saveEvidence writes what was done, and the objects and Events of the namespace.
func (s *story) saveEvidence() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	file := filepath.Join(s.dir, s.name)
	if err := os.WriteFile(file+".story", []byte(strings.Join(s.events, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	live, err := s.list(s.name, slices.Concat(managedKinds, sourceKinds, []string{"Job", "Event"}))
	if err != nil {
		return err
	}
	objects := map[string]any{}
	for name, object := range live {
		object.SetManagedFields(nil)
		objects[name.String()] = object.Object
	}
	text, err := json.MarshalIndent(objects, "", " ")
	return errors.Join(err, os.WriteFile(file+".json", text, 0o600))
}
