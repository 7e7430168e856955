package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

// These tests move an object to an app whose source or values have yet to change.

func otherRepository(namespace, branch string) string {
	return fmt.Sprintf("{apiVersion: source.fairlead.dev/v1, kind: GitRepository, metadata: {name: other, namespace: @NS@},"+
		" spec: {interval: 1h, url: %s/%s.git, ref: {branch: %s}}}", gitURL, namespace, branch)
}

// nextRepository makes a repository in which "to" has the object, and returns its name.
func (m moving) nextRepository() string {
	m.t.Helper()
	next := newProject(m.t, appFiles("to"))
	next.commit(files{folderOf("to") + "/own.yaml": m.Fill(generatedConfig("to")), folderOf("to") + "/moved.yaml": m.Fill(movedConfig("both: b"))})
	return next.Namespace
}

func (m moving) commitDrop(also files) {
	m.t.Helper()
	check(m.t, m.repo.Remove(folderOf("from")+"/moved.yaml"))
	m.commit(also)
}

// awaitHeld waits until "from" says why it keeps the object.
func (m moving) awaitHeld(fragment string) {
	m.t.Helper()
	testenv.Eventually(m.t, func() error {
		m.Live("ConfigMap/moved")
		if text := m.Field(m.from, "status.conditions"); !strings.Contains(text, m.Fill(fragment)) {
			return fmt.Errorf("%s has %s", m.from, text)
		}
		return nil
	})
}

func TestADeletionWaitsForTheReceiversFailingSource(t *testing.T) {
	t.Parallel()
	for _, kinds := range kindPairs[:2] {
		t.Run(kinds[0]+" to "+kinds[1], func(t *testing.T) {
			p := parallelProject(t, appFiles("from", "to"))
			p.commit(files{folderOf("from") + "/extra.yaml": generatedConfig("extra")})
			m := startMoving(p, kinds, "")
			m.Apply(otherRepository(m.Namespace, "main"))
			m.Apply(appManifest(kinds[1], "to", "other", ""))
			m.AwaitField("GitRepository/other", "status.artifact.revision", m.revision)
			next := m.nextRepository()

			m.Apply(otherRepository(next, "typo"))
			m.commitDrop(nil)
			m.awaitHeld("GitRepository/@NS@/other is failing (repair or suspend it to go on)")
			m.Apply(otherRepository(next, "main"))
			m.awaitOwner(m.to)

			t.Log("Suspending the source lets a deletion go.")
			m.Apply(otherRepository(next, "typo"))
			check(t, m.repo.Remove(folderOf("from")+"/extra.yaml"))
			m.commit(nil)
			m.awaitHeld("other is failing")
			m.setSuspended("GitRepository/other", true)
			m.AwaitGone("ConfigMap/extra")
		})
	}
}

func TestADeletionWaitsForAPendingChangeToTheReceiversInputs(t *testing.T) {
	t.Parallel()
	for _, kinds := range kindPairs[:2] {
		for _, kind := range []string{"ConfigMap", "Secret", "GitRepository"} {
			t.Run(kinds[0]+" changes a "+kind+" of a "+kinds[1], func(t *testing.T) {
				p := parallelProject(t, appFiles("root", "from", "to"))
				p.commit(files{folderOf("from") + "/extra.yaml": generatedConfig("extra")})
				m, root, input := startMoving(p, kinds, ""), kinds[0]+"/root", folderOf("root")+"/input.yaml"
				values := func(name string) string {
					field := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
					return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: other, namespace: @NS@}, %s: {name: %s}}", kind, field, name)
				}
				first, repository, spec, variable := files{input: values("placeholder")}, "repo", "", ""
				next := files{input: values("moved")}
				switch {
				case kind == "GitRepository":
					first[input], next[input], repository = otherRepository(m.Namespace, "main"), otherRepository(m.nextRepository(), "main"), "other"
				case kinds[1] == helmRelease:
					spec, variable = "valuesFrom: [{kind: "+kind+", name: other, valuesKey: name, targetPath: name}]", `"{{ .Values.name }}"`
				default:
					spec, variable = "postBuild: {substituteFrom: [{kind: "+kind+", name: other}]}", `"${name}"`
				}
				if variable != "" {
					first[folderOf("to")+"/named.yaml"] = strings.Replace(movedConfig("both: b"), "moved", variable, 1)
				}
				m.commit(first)
				m.Apply(appManifest(kinds[0], "root", "repo", ""))
				m.awaitSays(root, "conditions", "The cluster equals revision "+m.revision)
				m.Apply(appManifest(kinds[1], "to", repository, spec))
				if variable != "" {
					m.AwaitField("ConfigMap/placeholder", "data.both", "b")
				}
				m.setSuspended(root, true)

				t.Log("A pending change to something else holds up nothing.")
				check(t, m.repo.Remove(folderOf("from")+"/extra.yaml"))
				m.commit(files{folderOf("root") + "/more.yaml": generatedConfig("more")})
				m.AwaitGone("ConfigMap/extra")

				m.commitDrop(next)
				m.awaitHeld("declares for " + kind + "/@NS@/other has not taken effect")
				m.setSuspended(root, false)
				m.awaitOwner(m.to)
			})
		}
	}
}

// This test is not parallel, since the deletions of others would have the Helm repository asked.
func TestAnObjectMovesIntoAChartVersionThatHasJustBeenPublished(t *testing.T) {
	for from, inRegistry := range map[string]bool{kustomization: true, helmRelease: false} {
		t.Run(from, func(t *testing.T) {
			p := newProject(t, app(appFiles("from")))
			publish, spec := p.push, fmt.Sprintf(`type: oci, insecure: true, url: "oci://%s/@NS@"`, registry.Host)
			if !inRegistry {
				dir := t.TempDir()
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					// Both versions may be published within one second.
					r.Header.Del("If-Modified-Since")
					http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
				}))
				t.Cleanup(server.Close)
				spec, publish = "interval: 1h, url: "+server.URL, func(version string) {
					p.run("helm", "package", "chart", "--version="+version, "--destination="+dir)
					p.run("helm", "repo", "index", dir)
				}
			}
			publish("1.0.0")
			p.Apply("{apiVersion: source.fairlead.dev/v1, kind: HelmRepository, metadata: {name: charts, namespace: @NS@}, spec: {" + spec + "}}")
			p.commit(files{folderOf("from") + "/moved.yaml": movedConfig("old: a")})
			p.Apply(appManifest(from, "from", "repo", ""))
			p.release("chart: {spec: {chart: app, version: 1.x, sourceRef: {kind: HelmRepository, name: charts}}}")
			// The release passes this on to its HelmChart, where it must not undo a later request.
			p.Annotate("HelmRelease/app", core.ReconcileAnnotation, "once")
			p.AwaitField("HelmRelease/app", "status.lastHandledReconcileAt", "once")
			p.AwaitField(from+"/from", "status.sync", "Synced")
			m := moving{project: p, uid: p.Field("ConfigMap/moved", "metadata.uid")}

			check(t, p.repo.Write(files{"chart/templates/moved.yaml": p.Fill(movedConfig("both: b"))}))
			publish("1.1.0")
			m.commitDrop(nil)
			m.awaitOwner("HelmRelease/app")
			if request := p.Field("HelmChart/@NS@-app", "metadata.annotations"); inRegistry && strings.Contains(request, "once") {
				t.Errorf("the HelmChart has its old request again: %s", request)
			}
			p.Delete("HelmRelease/app")
			p.AwaitGone("HelmRelease/app")
		})
	}
}
