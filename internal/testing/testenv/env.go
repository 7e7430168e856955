// Package testenv gives a test package one real API server with Fairlead's CRDs, and runs controllers against it.
//
//	var env *testenv.Env
//
//	func TestMain(m *testing.M) {
//		testenv.RunMainIfChild(main) // only where StartController is used
//		var err error
//		if env, err = testenv.Start(); err != nil {
//			log.Fatal(err)
//		}
//		defer env.Stop()
//		m.Run()
//	}
//
// Package localcluster says what the cluster lacks.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	helmv1 "fairlead.dev/api/helm/v1"
	imagev1 "fairlead.dev/api/image/v1"
	kustomizev1 "fairlead.dev/api/kustomize/v1"
	notificationv1 "fairlead.dev/api/notification/v1"
	sourcev1 "fairlead.dev/api/source/v1"
	"fairlead.dev/internal/testing/localcluster"
)

// RuntimeNamespace exists in every Env, and is where controllers are told they run.
const RuntimeNamespace = localcluster.RuntimeNamespace

// Env is a running API server. It is safe for parallel tests.
type Env struct {
	// Config has every right and no rate limit. Its user is localcluster.AdminUser.
	Config *rest.Config
	// Client uses Config, has no cache, and knows the built-in types, CRDs and Fairlead's types.
	Client client.WithWatch
	// Cluster offers the rest: late CRDs, the stand-in for a node, and other users' configurations.
	Cluster *localcluster.Cluster

	dir             string
	adminKubeconfig string

	// reported holds the reports that ReportOnFailure has printed.
	reported sync.Map

	mu          sync.Mutex
	controllers []*Process
	servers     []*httptest.Server
	others      []*Env
}

type settings struct{ skipsCRD func(file string) bool }

// Option changes how Start sets the cluster up.
type Option func(*settings)

// WithoutCRDs leaves out the CRDs of the named API groups or plurals, or all of them if none is named.
func WithoutCRDs(names ...string) Option {
	return func(s *settings) {
		s.skipsCRD = func(file string) bool {
			group, plural, _ := strings.Cut(strings.TrimSuffix(filepath.Base(file), ".yaml"), "_")
			return len(names) == 0 || slices.Contains(names, group) || slices.Contains(names, plural)
		}
	}
}

// Start starts an API server. A missing program is an error.
func Start(options ...Option) (*Env, error) {
	s := settings{skipsCRD: func(string) bool { return false }}
	for _, option := range options {
		option(&s)
	}
	root, err := RepositoryRoot()
	if err != nil {
		return nil, err
	}
	crds, err := localcluster.CRDFiles(filepath.Join(root, "manifests", "crds"))
	if err != nil {
		return nil, err
	}
	// controller-runtime prints a stack trace when it has no logger. One that a test set before stays.
	log.SetLogger(logr.Discard())

	e := &Env{}
	if e.dir, err = os.MkdirTemp("", "fairlead-testenv-"); err != nil {
		return nil, err
	}
	if err := e.start(slices.DeleteFunc(crds, s.skipsCRD)); err != nil {
		e.Stop()
		return nil, fmt.Errorf("starting the test cluster: %w", err)
	}
	return e, nil
}

func (e *Env) start(crds []string) (err error) {
	ctx := context.Background()
	// The servers take most of the tests' processor time. Fewer threads and fewer collections save a good part of it.
	serverEnv := []string{fmt.Sprint("GOMAXPROCS=", max(1, goruntime.GOMAXPROCS(0)/2)), "GOGC=300"}
	if e.Cluster, err = localcluster.Start(ctx, localcluster.Options{Dir: e.dir, CRDFiles: crds, Audit: true, ServerEnv: serverEnv}); err != nil {
		return err
	}
	e.Config = e.Cluster.Config
	if e.adminKubeconfig, err = e.writeKubeconfig(e.Config); err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, sourcev1.AddToScheme, kustomizev1.AddToScheme, helmv1.AddToScheme,
		imagev1.AddToScheme, notificationv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	if e.Client, err = client.NewWithWatch(e.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	return e.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: RuntimeNamespace}})
}

// StartAnother is Start for a second cluster that several tests share. It stops with this one at the latest.
func (e *Env) StartAnother(options ...Option) (*Env, error) {
	other, err := Start(options...)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.others = append(e.others, other)
	return other, nil
}

// Stop ends the controllers and the servers, and removes their files.
func (e *Env) Stop() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, controller := range e.controllers {
		controller.Kill()
	}
	for _, server := range e.servers {
		server.Close()
	}
	for _, other := range e.others {
		other.Stop()
	}
	if e.Cluster != nil {
		e.Cluster.Stop()
	}
	_ = os.RemoveAll(e.dir)
}

// RepositoryRoot returns the nearest folder above the working directory that holds manifests/crds.
func RepositoryRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "manifests", "crds")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("no folder above the working directory holds manifests/crds")
}

// TempDir makes a folder that lasts as long as the Env.
func (e *Env) TempDir() (string, error) { return os.MkdirTemp(e.dir, "temp-") }

func (e *Env) newFile(pattern string) (string, error) {
	file, err := os.CreateTemp(e.dir, pattern)
	if err != nil {
		return "", err
	}
	return file.Name(), file.Close()
}
