package main

import "testing"

// These tests move an object to an app whose next inputs nobody can tell yet.

func TestADeletionWaitsForASourceThatFailsBeforeItsFirstArtifact(t *testing.T) {
	t.Parallel()
	for _, from := range []string{kustomization, helmRelease} {
		t.Run(from, func(t *testing.T) {
			m := startMoving(parallelProject(t, appFiles("from", "to")), [2]string{from, kustomization}, "")
			next := m.nextRepository()
			m.Apply(otherRepository(next, "typo"))
			m.Apply(appManifest(kustomization, "to", "other", ""))
			m.commitDrop(nil)
			m.awaitHeld("GitRepository/@NS@/other is failing")
			m.Apply(otherRepository(next, "main"))
			m.awaitOwner(m.to)
		})
	}
}

func TestADeletionWaitsForAnUnbuiltAppThatHasTheReceiversSource(t *testing.T) {
	t.Parallel()
	for why, kinds := range map[string][2]string{"its build is broken": kindPairs[0], "its parent has not applied its spec yet": kindPairs[1]} {
		t.Run(why, func(t *testing.T) {
			m := startMoving(parallelProject(t, appFiles("root", "holder", "from", "to")), kinds, "")
			child, broken := folderOf("root")+"/child.yaml", folderOf("holder")+"/broken.yaml"
			input := folderOf("holder") + "/input.yaml"
			m.commit(files{child: appManifest(kustomization, "holder", "repo", ""), input: otherRepository(m.Namespace, "main")})
			m.Apply(appManifest(kustomization, "root", "repo", ""))
			m.AwaitField("GitRepository/other", "status.artifact.revision", m.revision)
			m.Apply(appManifest(kinds[1], "to", "other", ""))
			next := otherRepository(m.nextRepository(), "main")

			m.setSuspended("Kustomization/root", true)
			if why == "its build is broken" {
				m.commitDrop(files{input: next, broken: "{"})
			} else {
				m.commitDrop(files{child: appManifest(kustomization, "holder", "repo", "components: [../next]"),
					"holder/next/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, patches: [{path: input.yaml}]}",
					"holder/next/input.yaml":         next})
			}
			m.awaitHeld("Kustomization @NS@/holder may change GitRepository/@NS@/other (" + why + ")")
			m.commit(files{broken: generatedConfig("repaired")})
			m.setSuspended("Kustomization/root", false)
			m.awaitOwner(m.to)
		})
	}
}

func TestADeletionWaitsForAGrandchildWithAnotherSource(t *testing.T) {
	t.Parallel()
	for _, kinds := range kindPairs[:2] {
		t.Run(kinds[0]+" under a "+kinds[1], func(t *testing.T) {
			m := startMoving(parallelProject(t, appFiles("root", "from", "to")), [2]string{kinds[0], kustomization}, "")
			m.Apply(otherRepository(m.nextRepository(), "main"))
			m.awaitSays("GitRepository/other", "artifact", "sha1")
			root := kinds[1] + "/root"
			m.Apply(appManifest(kinds[1], "root", "repo", ""))
			m.AwaitField(root, "status.sync", "Synced")
			m.setSuspended(root, true)

			m.commitDrop(files{
				folderOf("root") + "/child.yaml": appManifest(kustomization, "child", "repo", ""),
				folderOf("child") + "/to.yaml":   appManifest(kustomization, "to", "other", ""),
			})
			m.awaitHeld("may be moving to Kustomization @NS@/child")
			m.setSuspended(root, false)
			m.awaitOwner(m.to)
		})
	}
}
