package main

import (
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
)

// fault is one way to make trouble. strike reports whether there was anything to strike.
type fault struct {
	name   string
	weight int
	strike func(blow) bool
	// hitsRollbacks says that a rollback must get through the fault.
	hitsRollbacks bool
	// victim, if set, is the controller at whose write the fault must strike.
	victim string
}

// blow is one occasion for a fault.
type blow struct {
	*rig
	random *rand.Rand
	// seed names the namespace, repository and images.
	seed string
	// sender is the replica whose write is under way, or any.
	sender string
}

var (
	survivableFaults = []fault{
		{name: "store wiped", weight: 2, strike: wipeStore},
		{name: "store corrupted", weight: 4, strike: corruptStore},
		{name: "git hangs or cuts", weight: 6, strike: upset(gitFetch, gitPush)},
		{name: "registry hangs or cuts", weight: 4, strike: upset(registryPull)},
		{name: "Helm repository hangs or cuts", weight: 3, strike: upset(chartPull)},
		{name: "service for alerts hangs or cuts", weight: 2, strike: upset(alertPost)},
		{name: "API answers 429", weight: 4, strike: refuseSeed(http.StatusTooManyRequests), hitsRollbacks: true},
		{name: "API answers 500", weight: 10, strike: refuseSeed(http.StatusInternalServerError), hitsRollbacks: true},
		{name: "API refuses lists and discovery", weight: 2, strike: func(b blow) bool { return b.refuse("", http.StatusInternalServerError) }},
		{name: "API server restarts", weight: 1, strike: func(b blow) bool { return b.interrupt(b.restartAPIServer) }},
	}
	allFaults = append([]fault{
		{name: "controller killed", weight: 10, strike: func(b blow) bool { return b.kill(b.sender) }, hitsRollbacks: true},
		{name: "store lost with its readers' caches", weight: 2, strike: loseEverything},
		{name: "leader paused", weight: 1, strike: blow.pauseLeader, hitsRollbacks: true},
	}, survivableFaults...)

	// scheduledFaults take too long to be frequent, and are too rare to be left to chance. They go by a seed's last digit.
	scheduledFaults = map[int]fault{
		1: {name: "etcd restored", strike: func(b blow) bool { return b.interrupt(b.restoreEtcd) }},
		2: {name: "leader paused", strike: blow.pauseLeader, victim: kustomizeController},
		3: {name: "leader paused", strike: blow.pauseLeader, victim: helmController},
	}
)

func pickFault(random *rand.Rand, faults []fault) fault {
	var urn []fault
	for _, f := range faults {
		urn = append(urn, slices.Repeat([]fault{f}, f.weight)...)
	}
	return pick(random, urn)
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// wipeStore leaves the folders themselves, which are mount points in a pod.
func wipeStore(b blow) bool {
	sources, _ := filepath.Glob(b.storage("sources", "*"))
	clones, _ := filepath.Glob(b.storage("images", "*"))
	for _, entry := range append(sources, clones...) {
		// A controller that writes meanwhile makes this fail halfway, which is a fault too.
		_ = os.RemoveAll(entry)
	}
	return len(sources) > 0
}

// corruptStore damages half of the seed's artifacts, and some files of all clones, whose names tell no seed.
func corruptStore(b blow) (damaged bool) {
	_ = filepath.WalkDir(b.storage(), func(name string, entry fs.DirEntry, err error) error {
		odds := map[string]int{b.seed: 2, "": 8}[seedName.FindString(name)]
		if err != nil || !entry.Type().IsRegular() || odds == 0 || b.random.IntN(odds) > 0 {
			return nil
		}
		if content, _ := os.ReadFile(name); len(content) > 0 {
			at := b.random.IntN(len(content))
			if content[at] ^= 0xff; b.random.IntN(2) == 0 {
				content = content[:at]
			}
			damaged = os.Chmod(name, 0o600) == nil && os.WriteFile(name, content, 0o600) == nil || damaged
		}
		return nil
	})
	return damaged
}

// loseEverything is what the loss of a node does.
func loseEverything(b blow) bool {
	for replica := range b.controllers {
		b.kill(replica)
	}
	return wipeStore(b)
}

func upset(targets ...use) func(blow) bool {
	return func(b blow) bool {
		for _, target := range targets {
			mishaps := make([]mishap, 1+b.random.IntN(3))
			for i := range mishaps {
				// Some requests pass, so that a later one of an exchange is hit too.
				mishaps[i] = pick(b.random, []mishap{0, hang, hangHalfway, cutHalfway, cutHalfway})
			}
			b.remotes.plan(remote{b.seed, target}, append(mishaps, cutHalfway))
		}
		return true
	}
}

func refuseSeed(code int) func(blow) bool {
	return func(b blow) bool { return b.refuse(b.seed, code) }
}

func (b blow) refuse(namespace string, code int) bool {
	refusals := make([]refusal, 1+b.random.IntN(10))
	for i := range refusals {
		refusals[i] = refusal{code: code}
		switch chance := b.random.IntN(6); {
		case i > 0 && chance < 2:
			refusals[i].code = http.StatusOK
		case chance < 4 && code == http.StatusTooManyRequests:
			refusals[i].retryAfter = true
		case chance < 4:
			refusals[i].late = true
		}
	}
	b.api.refuse(namespace, refusals)
	return true
}
