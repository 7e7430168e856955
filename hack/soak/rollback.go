package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// fail releases versions that never become healthy, with a fault on their way. It starts from a namespace that equals git,
// and spares the store, so it is certain to which version each app must go back.
func (s *story) fail() error {
	var healthy []productionApp
	var edits []string
	for _, p := range s.model.production {
		healthy = append(healthy, *p)
		edits = append(edits, p.change(unhealthy))
	}
	chosen := pickFault(s.random, slices.DeleteFunc(slices.Clone(s.faults), func(f fault) bool { return !f.hitsRollbacks }))
	victim, occasion := pick(s.random, s.model.production).name, s.newBlow()
	s.api.arm(s.name, &trap{
		counts: func(w write) bool { return strings.Contains(w.name, victim) },
		skip:   s.random.IntN(20), late: s.random.IntN(2) == 0,
		strike: func(sender string) { s.strike(chosen, occasion, sender) },
	})
	defer s.api.disarm(s.name)
	started := time.Now()
	if err := s.publish(strings.Join(edits, "; ")); err != nil {
		return err
	}
	return s.awaitNamespace(func(live snapshot) (err error) {
		for i, p := range s.model.production {
			err = errors.Join(err, s.checkRolledBack(live, p, &healthy[i]),
				s.checkAlerted(p.id, started, "error", "HealthCheckFailed", "RolledBack", "UpgradeFailed"))
		}
		return err
	})
}

func (s *story) checkRolledBack(live snapshot, failed, healthy *productionApp) error {
	if !s.rollouts.wasApplied(failed.version()) {
		return fmt.Errorf("%s has not gone out", failed.version())
	}
	problems := []error{checkObjects(healthy.wantedObjects(s.passwords), live)}
	if live[id{"ConfigMap", failed.version()}] != nil {
		problems = append(problems, fmt.Errorf("the rollback has left ConfigMap/%s", failed.version()))
	}
	app := live[failed.id]
	reported := hasCondition(app, "Ready", "False", "RolledBack")
	if failed.kind == "HelmRelease" {
		reported = hasCondition(app, "Ready", "False", "UpgradeFailed") && hasCondition(app, "Remediated", "True", "")
	}
	if !reported {
		problems = append(problems, fmt.Errorf("%s does not say that it was rolled back: %v", failed.id, entries(app, "status", "conditions")))
	}
	return errors.Join(problems...)
}

// recover follows fail with sound versions.
func (s *story) recover() error {
	started := time.Now()
	if err := s.publish(s.model.mendProduction()); err != nil {
		return err
	}
	return s.awaitNamespace(func(live snapshot) error {
		err := s.equalsGit(live)
		for _, p := range s.model.production {
			err = errors.Join(err, s.checkAlerted(p.id, started, "info", "Recovered"))
		}
		return err
	})
}
