package main

import (
	"fmt"
	"time"
)

func apps(r *rig, count int) {
	commit := r.push(appFiles(0, count, "app:first"))
	r.addSource(commit, "1h")
	r.follow("Kustomization", "Deployment")
	install := r.begin(fmt.Sprintf("Install %d apps", count))
	r.create(count, func(i int) object { return kustomization(i, nil) })
	install.took(r.await("Kustomization", count, commit))
	install.end()

	// The middle one, since a controller may take them in order.
	commit = r.push(appFiles(count/2, count/2+1, "app:one"))
	one := r.begin(fmt.Sprintf("A commit changes 1 of %d: until all report it", count))
	r.notify()
	r.record(fmt.Sprintf("A commit changes 1 of %d: until that is live", count), seconds, r.await("Deployment", 1, "app:one").Sub(one.started).Seconds())
	one.took(r.await("Kustomization", count, commit))
	one.end()

	commit = r.push(appFiles(0, count, "app:all"))
	all := r.begin(fmt.Sprintf("A commit changes all %d Deployments", count))
	r.notify()
	all.took(r.await("Kustomization", count, commit))
	all.end()
	r.recordMemory(fmt.Sprintf("Peak memory with %d apps", count))

	// Flux undoes an edit at its next interval.
	if r.engine.name == fairlead {
		handEdits(r, count)
		restart(r, fmt.Sprintf("A restart with %d apps", count))
	}
}

func handEdits(r *rig, count int) {
	const edits = 41
	var times []float64
	for i := range edits {
		times = append(times, handEdit(r, i*count/edits, count, "app:all"))
	}
	r.record(fmt.Sprintf("A hand edit undone, median, with %d apps", count), seconds, median(times))
}

// handEdit changes one app's image, and returns the seconds until all count Deployments have image again.
func handEdit(r *rig, app, count int, image string) float64 {
	started := time.Now()
	r.patch("Deployment", appName(app), `{"spec":{"template":{"spec":{"containers":[{"name":"main","image":"app:edited"}]}}}}`)
	for r.err == nil && time.Since(started) < patience {
		if found, undone := r.mirrors["Deployment"].count(image); found == count && undone.After(started) {
			return undone.Sub(started).Seconds()
		}
		time.Sleep(10 * time.Millisecond)
	}
	r.fail(fmt.Errorf("the edit of %s was not undone", appName(app)))
	return 0
}

func restart(r *rig, name string) {
	r.settle()
	r.killControllers()
	again := step{rig: r, name: name, started: time.Now()}
	r.startControllers()
	// A long build sends no request, so the processor has to be quiet too.
	for r.err == nil && time.Since(again.started) < patience {
		lull := step{rig: r, cpuBefore: r.cpuSeconds()}
		time.Sleep(quiet)
		if all := r.settle(); lull.totalCPU() < 0.1 && time.Since(all[len(all)-1].Time) > quiet {
			again.took(all[len(all)-1].Time)
			break
		}
	}
	var written float64
	for _, request := range again.end() {
		if request.IsWrite() {
			written++
		}
	}
	r.record(name, writes, written)
}

func idle(r *rig) {
	const count, span = 100, 120 * time.Second
	commit := r.push(appFiles(0, count, "app:first"))
	r.addSource(commit, "1m")
	r.follow("Kustomization")
	r.standInForNode()
	r.create(count, func(i int) object { return kustomization(i, object{"interval": "1m"}) })
	r.await("Kustomization", count, commit)
	rest := r.begin("100 apps idle for 120 s")
	select {
	case <-time.After(span):
	case <-r.ctx.Done():
		r.fail(r.ctx.Err())
	}
	used, sent := rest.totalCPU(), 0.0
	for _, request := range r.settle() {
		if since := request.Time.Sub(rest.started); since > 0 && since < span {
			sent++
		}
	}
	r.record(rest.name, requests, sent)
	r.record(rest.name, cpuSeconds, used)
}

func chain(r *rig) {
	const count = 10
	commit := r.push(appFiles(0, count, "app:first"))
	r.addSource(commit, "1h")
	r.follow("Kustomization")
	r.standInForNode()
	install := r.begin("A dependsOn chain of 10 with wait")
	r.create(count, func(i int) object {
		if i == 0 {
			return kustomization(i, object{"wait": true})
		}
		return kustomization(i, object{"wait": true, "dependsOn": []any{object{"name": appName(i - 1)}}})
	})
	install.took(r.await("Kustomization", count, commit))
}

func releases(r *rig) {
	const count = 100
	r.addSource(r.push(chartFiles("1.0.0")), "1h")
	r.follow("HelmRelease")
	r.standInForNode()
	install := r.begin("Install 100 HelmReleases")
	r.create(count, helmRelease)
	install.took(r.await("HelmRelease", count, "1.0.0"))
	install.end()

	r.push(chartFiles("1.1.0"))
	upgrade := r.begin("Upgrade 100 HelmReleases")
	r.notify()
	upgrade.took(r.await("HelmRelease", count, "1.1.0"))
	upgrade.end()
}
