package main

import (
	"errors"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/testenv"
)

// These tests are not parallel, since every deletion in the cluster waits for their source "other".

// editSource changes the status of a GitRepository.
func (p *project) editSource(name string, edit func(*sourcev1.GitRepository) error) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		repo := &sourcev1.GitRepository{}
		check(p.t, p.env.Client.Get(p.t.Context(), client.ObjectKey{Namespace: p.ns, Name: name}, repo))
		if err := edit(repo); err != nil {
			return err
		}
		return p.env.Client.Status().Update(p.t.Context(), repo)
	})
}

// deployFromOther deploys "to" from the source "other", which looks as if source-controller kept it.
func (p *project) deployFromOther() *core.Artifact {
	p.t.Helper()
	artifact := p.serve(files{"to/b.yaml": configMap("b", "1")})
	p.publish("other", artifact)
	p.editSource("other", func(repo *sourcev1.GitRepository) error {
		repo.Status.ObservedGeneration = repo.Generation
		return nil
	})
	p.declare("to", fromOtherSource)
	p.await("to", ready)
	return artifact
}

// fetchOther waits until "other" is asked to fetch, and has it find an artifact.
func (p *project) fetchOther(found *core.Artifact) {
	p.t.Helper()
	p.editSource("other", func(repo *sourcev1.GitRepository) error {
		request := repo.Annotations[core.ReconcileAnnotation]
		if request == repo.Status.LastHandledReconcileAt {
			p.Live("ConfigMap/moved")
			return errors.New("it has not been asked to fetch")
		}
		repo.Status.Artifact, repo.Status.LastHandledReconcileAt = found, request
		return nil
	})
}

func TestAnObjectThatWasPrunedOnceIsAskedAboutAgain(t *testing.T) {
	p := newProject(t)
	p.commit(files{"from/a.yaml": configMap("a", "1"), "from/moved.yaml": configMap("moved", "1")})
	p.deploy("from", "")
	unchanged := p.deployFromOther()
	p.commit(files{"from/moved.yaml": removed})
	p.fetchOther(unchanged)
	p.AwaitGone("ConfigMap/moved")
	p.commit(files{"from/moved.yaml": configMap("moved", "1")})
	p.await("from", p.applied)

	uid := p.Live("ConfigMap/moved").GetUID()
	p.commit(files{"from/moved.yaml": removed})
	p.fetchOther(p.serve(files{"to/b.yaml": configMap("b", "1"), "to/moved.yaml": configMap("moved", "2")}))
	p.awaitOwner("to", uid)
}

func TestAnObjectMovesToARepositoryThatItsOwnerIncludes(t *testing.T) {
	p := newProject(t)
	p.commit(files{"from/a.yaml": configMap("a", "1"), "from/moved.yaml": configMap("moved", "1")})
	included := p.deployFromOther()
	include := func(repo *sourcev1.GitRepository) error {
		repo.Status.IncludedArtifacts = []core.Artifact{*included}
		return nil
	}
	p.Kubectl("patch", "gitrepository", "repo", "--type=merge", "-p", `{"spec":{"include":[{"repository":{"name":"other"}}]}}`)
	p.editSource("repo", include)
	p.deploy("from", "")

	uid := p.Live("ConfigMap/moved").GetUID()
	p.commit(files{"from/moved.yaml": removed})
	included = p.serve(files{"to/b.yaml": configMap("b", "1"), "to/moved.yaml": configMap("moved", "2")})
	p.fetchOther(included)
	p.editSource("repo", include)
	p.awaitOwner("to", uid)
}
