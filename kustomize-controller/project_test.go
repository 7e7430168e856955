package main

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
)

// files maps paths to contents, in which @NS@ stands for the project's namespace.
type files = map[string]string

// removed is the content that takes a file out of the repository.
const removed = testenv.Removed

// project is one test's namespace, with a GitRepository "repo" whose artifacts the test publishes.
type project struct {
	*testenv.Space
	env       *testenv.Env
	t         *testing.T
	ns        string
	artifacts *testenv.ArtifactServer
	files     files
	commits   int
	revision  string
}

func newProject(t *testing.T) *project {
	t.Helper()
	space := env.Space(t)
	p := &project{Space: space, env: env, t: t, ns: space.Namespace, artifacts: testenv.StartArtifactServer(t), files: files{}}
	t.Cleanup(p.end)
	return p
}

func parallelProject(t *testing.T) *project {
	t.Helper()
	t.Parallel()
	return newProject(t)
}

// commit changes the repository, and publishes it as a new revision.
func (p *project) commit(changes files) {
	p.t.Helper()
	for name, content := range changes {
		p.files[name] = p.Fill(content)
	}
	maps.DeleteFunc(p.files, func(_, content string) bool { return content == removed })
	p.commits++
	p.revision = fmt.Sprintf("main@sha1:%040d", p.commits)
	p.publish("repo", p.artifacts.Serve(p.revision, testenv.Tarball(p.t, p.files)))
}

func (p *project) publish(name string, artifact *core.Artifact) {
	p.t.Helper()
	repo := &sourcev1.GitRepository{ObjectMeta: metav1.ObjectMeta{Namespace: p.ns, Name: name}}
	repo.Spec = sourcev1.GitRepositorySpec{URL: "https://git.test/" + p.ns + "/" + name, Interval: metav1.Duration{Duration: time.Hour}}
	err := p.env.Client.Get(p.t.Context(), client.ObjectKeyFromObject(repo), repo)
	if apierrors.IsNotFound(err) {
		err = p.env.Client.Create(p.t.Context(), repo)
	}
	check(p.t, err)
	repo.Status.Artifact = artifact
	check(p.t, p.env.Client.Status().Update(p.t.Context(), repo))
}

// kustomization is the manifest of one that builds the folder of its name. spec holds further fields, in YAML.
func kustomization(name, spec string) string {
	fields := map[string]any{"interval": "1h", "prune": true, "path": "./" + name, "sourceRef": map[string]any{"kind": "GitRepository", "name": "repo"}}
	var given map[string]any
	if err := yaml.Unmarshal([]byte(strings.ReplaceAll(spec, "@NS@", "_NS_")), &given); err != nil {
		panic(err)
	}
	maps.Copy(fields, given)
	text, err := yaml.Marshal(map[string]any{
		"apiVersion": "kustomize.fairlead.dev/v1", "kind": "Kustomization",
		"metadata": map[string]any{"name": name, "namespace": "_NS_"}, "spec": fields,
	})
	if err != nil {
		panic(err)
	}
	return strings.ReplaceAll(string(text), "_NS_", "@NS@")
}

// declare creates or changes a Kustomization.
func (p *project) declare(name, spec string) {
	p.t.Helper()
	p.Apply(kustomization(name, spec))
}

// deploy declares a Kustomization, and waits until it has applied the newest revision.
func (p *project) deploy(name, spec string) {
	p.t.Helper()
	p.declare(name, spec)
	p.await(name, p.applied)
}

// end checks the statuses, and removes the Kustomizations so that later tests do not meet them.
func (p *project) end() {
	for _, ks := range p.kustomizations(context.Background()) {
		if err := testenv.StatusInvariants(&ks); err != nil {
			p.t.Errorf("Kustomization %s: %v", ks.Name, err)
		}
	}
	env.SpaceIn(p.t, p.ns).RemoveAll("Kustomization")
	if p.t.Failed() {
		for line := range strings.Lines(process.Logs()) {
			if strings.Contains(line, p.ns) {
				p.t.Log(strings.TrimSpace(line))
			}
		}
	}
}
