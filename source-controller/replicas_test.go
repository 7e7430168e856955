package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/testing/localcluster"
	"fairlead.dev/internal/testing/testenv"
)

// pod is a controller process with a store of its own, and the Pod that a kubelet would keep for it.
type pod struct {
	*testenv.Process
	t               *testing.T
	server, storage string
}

// replicaAccount returns a kubeconfig with the rights that the high-availability overlay gives.
func replicaAccount(t *testing.T) string {
	t.Helper()
	env.Kubectl(t, "-n", testenv.RuntimeNamespace, "apply",
		"-f", "../manifests/base/leader-election.yaml", "-f", "../manifests/components/high-availability/replica-access.yaml")
	// An earlier test may have killed its holder.
	env.Kubectl(t, "-n", testenv.RuntimeNamespace, "delete", "lease", "source-controller", "--ignore-not-found")
	account := testenv.RuntimeNamespace + ":source-controller"
	env.Kubectl(t, "create", "clusterrolebinding", env.Namespace(t), "--clusterrole=fairlead-source-controller", "--serviceaccount="+account)
	kubeconfig, err := env.ServiceAccountKubeconfig(testenv.RuntimeNamespace, "source-controller")
	check(t, err)
	return kubeconfig
}

func startPod(t *testing.T, kubeconfig, name string) *pod {
	t.Helper()
	p, port := &pod{t: t, storage: t.TempDir()}, 0
	check(t, localcluster.RetryOnTakenPort(func() error {
		ports, err := localcluster.FreePorts(1)
		if err != nil {
			return err
		}
		port, p.server = ports[0], fmt.Sprint("127.0.0.1:", ports[0])
		p.Process, err = env.StartControllerWithEnv(kubeconfig, []string{"POD_NAME=" + name},
			"--enable-leader-election", "--leader-election-lease-duration=10m", "--replica-selector=test=replicas",
			"--storage-path="+p.storage, "--storage-addr="+p.server, "--storage-adv-addr=service.test", "--artifact-retention-ttl=3s")
		return err
	}))
	t.Cleanup(p.Kill)
	object := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: testenv.RuntimeNamespace, Name: name, Labels: map[string]string{"test": "replicas"}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "controller", Image: "none", Ports: []corev1.ContainerPort{{Name: "artifacts", ContainerPort: int32(port)}},
		}}},
	}
	check(t, env.Client.Create(t.Context(), object))
	t.Cleanup(func() { check(t, env.Client.Delete(context.Background(), object)) })
	object.Status = corev1.PodStatus{PodIP: "127.0.0.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	check(t, env.Client.Status().Update(t.Context(), object))
	return p
}

// via is the artifact as a consumer meets it when the Service picks this pod.
func (p *pod) via(stored core.Artifact) *core.Artifact {
	stored.URL = "http://" + p.server + "/" + stored.Path
	return &stored
}

func (p *pod) file(stored core.Artifact) string { return filepath.Join(p.storage, stored.Path) }

// wantServed does not wait: no moment may come at which a Ready pod fails a consumer.
func (p *pod) wantServed(artifacts ...core.Artifact) {
	p.t.Helper()
	for _, stored := range artifacts {
		_, err := download(p.via(stored))
		check(p.t, err)
	}
}

func (p *pod) awaitFile(stored core.Artifact, want error) {
	p.t.Helper()
	testenv.Eventually(p.t, func() error {
		if _, err := os.Stat(p.file(stored)); !errors.Is(err, want) {
			return fmt.Errorf("%s: got %w, want %w", stored.Revision, err, want)
		}
		return nil
	})
}

func (p *pod) wantUnlistable(stored core.Artifact) {
	p.t.Helper()
	for _, hidden := range []string{"", ".listing", path.Dir(stored.Path) + "/"} {
		for _, authorization := range []string{"", "Bearer ", "Bearer 00"} {
			request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, "http://"+p.server+"/"+hidden, nil)
			check(p.t, err)
			request.Header.Set("Authorization", authorization)
			response, err := http.DefaultClient.Do(request)
			check(p.t, err)
			check(p.t, response.Body.Close())
			if response.StatusCode != http.StatusNotFound {
				p.t.Errorf("/%s with %q gives %s", hidden, authorization, response.Status)
			}
		}
	}
}

func TestArtifactsOutliveTheLeaderWhileGitIsDown(t *testing.T) {
	process.Kill()
	t.Cleanup(func() { check(t, startController()) })
	account := replicaAccount(t)
	leader := startPod(t, account, "leader")
	host := newHost(t)
	repository := host.create("app.git")
	revision := "main@sha1:" + repository.commit(files{"a": "kept"})
	source := declare(t, spec{URL: repository.url}).readyAt(revision)
	publish := func(content string) core.Artifact {
		revision := "main@sha1:" + repository.commit(files{"a": content})
		return *source.reconcile().readyAt(revision).Status.Artifact
	}
	kept := *source.Status.Artifact

	standby := startPod(t, account, "standby")
	if _, err := os.Stat(standby.file(kept)); err != nil {
		t.Fatalf("the standby is Ready before it has the artifact: %v", err)
	}
	replaced := publish("replaced")
	check(t, artifact.NewCache(artifact.CacheOptions{}).Keep(t.Context(), standby.via(kept).URL))
	standby.wantServed(replaced)
	standby.awaitFile(replaced, nil)
	current := publish("current")
	standby.awaitFile(current, nil)
	for _, p := range []*pod{leader, standby} {
		p.awaitFile(replaced, fs.ErrNotExist)
		p.awaitFile(kept, nil)
		p.wantUnlistable(current)
	}

	rot(t, standby.file(current))
	standby.wantServed(current)
	// Any news from the leader ends the standby's wait, which is otherwise half a minute.
	check(t, artifact.NewCache(artifact.CacheOptions{}).Keep(t.Context(), leader.via(kept).URL))
	standby.awaitFile(current, nil)

	host.intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	fetches := host.fetches.Load()
	leader.Kill()
	standby.wantServed(current, kept)
	// The dead pod still counts as Ready, and its replacement may win the election.
	replacement := startPod(t, account, "replacement")
	env.ExpireLease(t, "source-controller")
	source.fails("GitOperationFailed", "502")
	standby.wantServed(current, kept)
	standby.Kill()
	replacement.wantServed(current, kept)
	if after := source.Status.Artifact; after.URL != current.URL || !after.LastUpdateTime.Equal(&current.LastUpdateTime) || host.fetches.Load() != fetches {
		t.Errorf("after %d more fetches the artifact is %+v, and was %+v", host.fetches.Load()-fetches, after, current)
	}
	// No pod is left to finalize it.
	replacement.Kill()
	source.edit(func(r *sourcev1.GitRepository) { r.Finalizers = nil })
}

func TestANewLeaderNeitherFetchesNorAnnouncesWhatItHasCopied(t *testing.T) {
	process.Kill()
	t.Cleanup(func() { check(t, startController()) })
	account := replicaAccount(t)
	leader := startPod(t, account, "leader")
	host := newHost(t)
	repository := host.create("app.git")
	revision := "main@sha1:" + repository.commit(files{"a": "1"})
	source := declare(t, spec{URL: repository.url}).readyAt(revision)
	announcements := func() (count int32) {
		var events corev1.EventList
		check(t, env.Client.List(t.Context(), &events, client.InNamespace(source.Namespace), client.MatchingFields{"reason": "NewArtifact"}))
		for _, event := range events.Items {
			if strings.Contains(event.Message, revision) {
				count += event.Count
			}
		}
		return count
	}
	source.await("the announcement", func() bool { return announcements() == 1 })
	standby := startPod(t, account, "standby")
	check(t, leader.Stop())
	standby.wantServed(*source.reconcile().Status.Artifact)
	if fetches := host.fetches.Load(); fetches != 1 || announcements() != 1 {
		t.Errorf("one commit cost %d fetches and %d announcements", fetches, announcements())
	}
	source.remove()
	check(t, standby.Stop())
}
