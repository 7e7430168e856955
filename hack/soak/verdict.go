package main

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

type snapshot = map[id]*unstructured.Unstructured

// awaitNamespace approves what waits, until check has no objection to the namespace's objects.
func (s *story) awaitNamespace(check func(snapshot) error) error {
	return s.await(func() error {
		if s.violations() != nil {
			return finalError{errors.New("a controller has done what it must not")}
		}
		live, err := s.list(s.name, slices.Concat(managedKinds, sourceKinds))
		if err != nil {
			return err
		}
		return errors.Join(s.approveAll(live), check(live))
	})
}

// equalsGit compares the namespace with the model.
func (s *story) equalsGit(live snapshot) error {
	head, err := s.served("rev-parse", "main")
	if err != nil {
		return err
	}
	want := s.model.wantedObjects(s.name, s.version)
	if err := s.checkSurvival(want, live); err != nil {
		return finalError{err}
	}
	problems := []error{checkHelmStorage(live, want), checkObjects(want, live)}
	for name, object := range live {
		if _, declared := want[name]; !declared && !slices.Contains(sourceKinds, name.kind) && !isHelmRecord(object) {
			problems = append(problems, fmt.Errorf("%s is not in git", name))
		}
		if strings.Contains(object.GetAPIVersion(), "fairlead.dev") {
			problems = append(problems, checkStatus(name, object, head))
		}
	}
	if pinned := live[id{"Deployment", "pinned"}]; pinned != nil && !strings.Contains(fmt.Sprint(pinned.Object["spec"]), s.image) {
		problems = append(problems, fmt.Errorf("the pinned Deployment does not run %s", s.image))
	}
	return errors.Join(problems...)
}

// checkSurvival demands that what never left git was never deleted.
func (s *story) checkSurvival(want map[id]wanted, live snapshot) (err error) {
	for name, w := range want {
		if w.returned {
			continue
		}
		if s.api.sawDeletion(s.name, name) {
			err = errors.Join(err, fmt.Errorf("%s never left git, but a controller asked to delete it", name))
		}
		if object := live[name]; object != nil && s.uids[name] == "" {
			s.uids[name] = object.GetUID()
		} else if object != nil && s.uids[name] != object.GetUID() {
			err = errors.Join(err, fmt.Errorf("%s never left git, but has a new UID", name))
		}
	}
	return err
}

func checkObjects(want map[id]wanted, live snapshot) (err error) {
	for name, w := range want {
		err = errors.Join(err, w.check(name, live[name]))
	}
	return err
}

func (w wanted) check(name id, object *unstructured.Unstructured) error {
	if object == nil {
		return fmt.Errorf("%s is missing", name)
	}
	value, labels := object.GetAnnotations()[valueKey], object.GetLabels()
	owner := cmp.Or(labels["kustomize.fairlead.dev/name"], labels["helm.fairlead.dev/name"])
	switch {
	case object.GetDeletionTimestamp() != nil:
		return fmt.Errorf("%s is being deleted", name)
	case value != w.value:
		return fmt.Errorf("%s has the value %q, and git says %q", name, value, w.value)
	case field(object, "data", "password") != base64.StdEncoding.EncodeToString([]byte(w.password)):
		return fmt.Errorf("%s has another password than git", name)
	case owner != w.owner && name.kind != "HelmChart":
		return fmt.Errorf("%s belongs to %q, and git says %q", name, owner, w.owner)
	}
	return nil
}

func checkStatus(name id, object *unstructured.Unstructured, head string) error {
	conditions := entries(object, "status", "conditions")
	followsGit := name.kind == "Kustomization" && field(object, "spec", "sourceRef", "kind") == "GitRepository"
	switch revision := field(object, "status", "lastAppliedRevision"); {
	case !hasCondition(object, "Ready", "True", ""):
		return fmt.Errorf("%s is not Ready: %v", name, conditions)
	case field(object, "status", "sync") == "OutOfSync":
		return fmt.Errorf("%s is OutOfSync: %v", name, conditions)
	case followsGit && !strings.HasSuffix(revision, head):
		return fmt.Errorf("%s is at %s, and git at %s", name, revision, head)
	}
	return nil
}

func isHelmRecord(object *unstructured.Unstructured) bool {
	return field(object, "type") == "helm.sh/release.v1"
}

// checkHelmStorage demands what the helm command needs: the newest revision deployed, and no other deployed or pending.
func checkHelmStorage(live snapshot, want map[id]wanted) (err error) {
	states := map[string]map[int]string{}
	for name := range want {
		if name.kind == "HelmRelease" {
			states[name.name] = map[int]string{0: "not installed"}
		}
	}
	for name, object := range live {
		if labels := object.GetLabels(); isHelmRecord(object) && states[labels["name"]] == nil {
			err = errors.Join(err, fmt.Errorf("%s is the record of a release that is not in git", name))
		} else if isHelmRecord(object) {
			revision, _ := strconv.Atoi(labels["version"])
			states[labels["name"]][revision] = labels["status"]
		}
	}
	for name, byRevision := range states {
		newest := slices.Max(slices.Collect(maps.Keys(byRevision)))
		for revision, state := range byRevision {
			if (revision == newest) != (state == "deployed") || strings.HasPrefix(state, "pending") {
				err = errors.Join(err, fmt.Errorf("revision %d of %s is %s, and the newest is %d", revision, name, state, newest))
			}
		}
	}
	return err
}

func (s *story) isEmpty(kinds []string) error {
	live, err := s.list(s.name, kinds)
	if err == nil && len(live) > 0 {
		err = fmt.Errorf("left behind: %v", slices.Collect(maps.Keys(live)))
	}
	return err
}
