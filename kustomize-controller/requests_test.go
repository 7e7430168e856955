package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"fairlead.dev/internal/testing/testenv"
)

func ordinaryApp(image string) string {
	return documents(deployment("web", image), service("web", "ports: [{port: 80}]"), configMap("settings", "1"),
		"apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: web, namespace: @NS@}\n")
}

// This test is not parallel, so that every pass and every request is its own.
func TestRequestsFollowTheChange(t *testing.T) {
	p := newProject(t)
	p.Apply("{apiVersion: v1, kind: Secret, metadata: {name: vars, namespace: @NS@}, stringData: {a: b}}")
	p.commit(files{"app/all.yaml": ordinaryApp("web:1")})
	seen, began := 0, time.Now()
	expect := func(what string, most int, allowed func(testenv.Request) bool) {
		t.Helper()
		// A pass that a busy machine has held up for this long publishes its declaration in a write of its own.
		if most > 0 && time.Since(began) > 3*time.Second {
			most++
		}
		defer func() { began = time.Now() }()
		testenv.AwaitPasses(t, process, 3)
		all := p.requests()
		fresh := slices.DeleteFunc(all[seen:], func(r testenv.Request) bool { return r.Verb == "list" && seen == 0 })
		if seen = len(all); len(fresh) > most || slices.ContainsFunc(fresh, func(r testenv.Request) bool { return !allowed(r) }) {
			t.Errorf("%s took %d requests, want at most %d of the kinds allowed: %v", what, len(fresh), most, fresh)
		}
	}
	anything := func(testenv.Request) bool { return true }

	p.deploy("app", "{interval: 50ms, postBuild: {substituteFrom: [{kind: Secret, name: vars}]}}")
	p.AwaitEvent("app", "Applied")
	expect("installing four objects", 12, anything)

	everywhere := func(r testenv.Request) bool {
		return r.User == controllerUser && r.Verb != "watch" && r.Resource != "events"
	}
	before := len(env.Requests(everywhere))
	expect("a reconcile with nothing changed", 0, anything)
	if idle := env.Requests(everywhere)[before:]; len(idle) > 0 {
		t.Errorf("requests while idle: %v", idle)
	}

	p.commit(files{"unrelated.md": "x"})
	p.await("app", p.applied)
	expect("a commit that leaves the app alone", 1, func(r testenv.Request) bool { return r.Subresource == "status" })

	p.commit(files{"app/all.yaml": ordinaryApp("web:2")})
	p.AwaitEvent("app", "configured")
	expect("a commit that changes one object", 4, func(r testenv.Request) bool { return r.Resource != "services" })

	p.finishRollout("web")
	p.await("app", healthy)
	expect("a status change", 2, func(r testenv.Request) bool { return !r.DryRun })

	p.reconcileNow("app")
	expect("a requested reconcile", 9, func(r testenv.Request) bool { return !r.IsWrite() || r.Subresource == "status" })
}

func TestEverythingIsVerifiedNowAndThen(t *testing.T) {
	withFlags(t, "--verify-interval=100ms")
	p := newProject(t)
	p.commit(files{"app/a.yaml": configMap("a", "1")})
	p.deploy("app", "")
	testenv.Eventually(t, func() error {
		if dryRuns := slices.DeleteFunc(p.requests(), func(r testenv.Request) bool { return !r.DryRun }); len(dryRuns) < 4 {
			return fmt.Errorf("%d dry runs", len(dryRuns))
		}
		return nil
	})
}

// With one worker the others wait in the queue, as they do in a large cluster.
func TestTheAppThatACommitChangesGoesFirst(t *testing.T) {
	const apps = 8
	withFlags(t, "--concurrent=1")
	p := newProject(t)
	content := files{}
	for i := range apps {
		content[fmt.Sprintf("app%d/map.yaml", i)] = configMap(fmt.Sprint("map", i), "1")
	}
	p.commit(content)
	for i := range apps {
		p.deploy(fmt.Sprint("app", i), "")
	}
	// On a busy machine the changed app can stall, which lets the others pass. So one round may miss.
	var missed [][]testenv.Request
	for changed := range 5 {
		before := len(p.requests())
		p.commit(files{fmt.Sprintf("app%d/map.yaml", changed): configMap(fmt.Sprint("map", changed), "2")})
		for i := range apps {
			p.await(fmt.Sprint("app", i), p.applied)
		}
		writes := slices.DeleteFunc(p.requests()[before:], func(r testenv.Request) bool { return !r.IsWrite() || r.Resource == "events" })
		// The first to be woken may find nobody waiting yet.
		if at := slices.IndexFunc(writes, func(r testenv.Request) bool { return r.Resource == "configmaps" }); len(writes) != apps+1 || at < 0 {
			t.Errorf("want the change, and one status write for each app, got %v", writes)
		} else if at > 1 {
			missed = append(missed, writes)
		}
	}
	if len(missed) > 1 {
		t.Errorf("want the change before the status writes, got %v", missed)
	}
}
