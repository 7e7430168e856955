package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/source/artifact"
	"fairlead.dev/internal/testing/testenv"
	"fairlead.dev/internal/testing/testregistry"
)

// rot damages a file so that only reading it can tell.
func rot(t *testing.T, name string) {
	t.Helper()
	before, err := os.Stat(name)
	check(t, err)
	damaged := filepath.Join(t.TempDir(), "damaged")
	check(t, errors.Join(os.WriteFile(damaged, make([]byte, before.Size()), 0o600), os.Chtimes(damaged, time.Time{}, before.ModTime())))
	check(t, os.Rename(damaged, name))
}

func lose(t *testing.T, name string) {
	t.Helper()
	check(t, os.Remove(name))
}

// awaitDownloads asks as a consumer does, for the very digests.
func awaitDownloads(t *testing.T, artifacts ...core.Artifact) {
	t.Helper()
	consumer := artifact.NewCache(artifact.CacheOptions{})
	for _, stored := range artifacts {
		testenv.Eventually(t, func() error {
			_, err := consumer.Download(t.Context(), stored)
			return err
		})
	}
}

func TestEveryKindHealsWithoutAPoll(t *testing.T) {
	t.Parallel()
	m, site, registry := newMonorepo(t), newChartSite(t), newOCIRegistry(t, testregistry.Options{})
	n := tenant{t: t, namespace: m.Namespace}
	m.push(chartFiles("chart/", "app", "1.0.0", ""))
	m.generate("split", "", eachApp)
	site.publish("web", "1.0.0")
	registry.push("latest", files{"a": "1"})
	// What is made from another comes first, so that it is the first to read the damaged file.
	artifacts := []core.Artifact{
		*m.serves("a", m.revision, files{"apps/a/x.yaml": "a1"}),
		*n.helmChart("GitRepository/repo", chartSelection{Chart: "chart"}).ready().artifact(),
		*n.declare("outer", spec{URL: m.origin.url, Include: include("repo", "apps", "")}).readyAt(m.revision).Status.Artifact,
	}
	index := n.helmRepository("charts", helmRepositorySpec{URL: site.URL}).ready()
	artifacts = append(artifacts,
		*n.helmChart(fromCharts, chartSelection{Chart: "web"}).ready().artifact(),
		*index.artifact(),
		*m.repo.Status.Artifact,
		*n.oci("app", registry.spec(nil)).ready().artifact(),
		*n.pollBucket("app", newS3Server(t, files{"a": "1"}).spec()).ready().artifact(),
	)
	for _, damage := range []func(*testing.T, string){lose, rot} {
		for _, stored := range artifacts {
			damage(t, filepath.Join(storagePath, stored.Path))
		}
		awaitDownloads(t, artifacts...)
	}
}

func TestAFailingSourceAndWhatIsGeneratedFromItHeal(t *testing.T) {
	t.Parallel()
	m := newMonorepo(t)
	m.generate("split", "", eachApp)
	artifacts := []core.Artifact{*m.serves("a", m.revision, files{"apps/a/x.yaml": "a1"}), *m.repo.Status.Artifact}
	m.Patch("GitRepository/repo", "someone", "spec: {ref: {branch: misspelt}}")
	m.reports("split", metav1.ConditionFalse, core.SourceNotReadyReason, "misspelt")
	for _, stored := range artifacts {
		lose(t, filepath.Join(storagePath, stored.Path))
	}
	awaitDownloads(t, artifacts...)
}

func TestASuspendedSourceHealsAfterItsRemoteHasFailed(t *testing.T) {
	t.Parallel()
	host := newHost(t)
	repository := host.create("app.git")
	repository.commit(files{"a": "1"})
	source := declare(t, spec{URL: repository.url}).serves(files{"a": "1"})
	source.annotate(core.SuspendAnnotation, "freeze")
	source.await("Suspended", func() bool { return source.condition(core.SuspendedCondition).Status == metav1.ConditionTrue })
	var requests atomic.Int32
	host.intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		next.ServeHTTP(w, r)
	})
	lose(t, source.file())
	// No consumer asks, so a sweep has to find the loss.
	testenv.Eventually(t, func() error {
		if _, err := os.Stat(source.file()); err != nil {
			return fmt.Errorf("after %d requests: %w", requests.Load(), err)
		}
		return nil
	})
}
