package testenv

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
)

// webhookTimeout is when the API server gives up on a webhook of AddWebhook. A Stall ends just before, so that it is the first to know.
const webhookTimeout = 30 * time.Second

// Stall is an admission webhook that does not answer until it is released.
type Stall struct {
	space    *Space
	released chan struct{}
	// Release admits the writes that wait, and all later ones.
	Release func()

	waiting, timedOut atomic.Int32
}

// StallWrites keeps writes of the ConfigMaps waiting whose names begin with prefix. Dry runs pass.
func (s *Space) StallWrites(prefix string) *Stall {
	s.t.Helper()
	stall := &Stall{space: s, released: make(chan struct{})}
	stall.Release = sync.OnceFunc(func() { close(stall.released) })
	const configMaps = `{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}`
	s.AddWebhook(configMaps, func(request *admissionv1.AdmissionRequest) *metav1.Status {
		if strings.HasPrefix(request.Name, prefix) && !*request.DryRun {
			stall.waiting.Add(1)
			defer stall.waiting.Add(-1)
			select {
			case <-stall.released:
			case <-time.After(webhookTimeout - time.Second):
				stall.timedOut.Add(1)
			}
		}
		return nil
	})
	s.t.Cleanup(stall.Release)
	return stall
}

// Await waits until that many writes are waiting at once.
func (s *Stall) Await(writes int) {
	s.space.t.Helper()
	Eventually(s.space.t, func() error {
		if waiting := int(s.waiting.Load()); waiting < writes {
			return fmt.Errorf("%d writes are waiting, want %d", waiting, writes)
		}
		return nil
	})
}

// WantNoTimeout fails the test if a write has stopped waiting by itself.
func (s *Stall) WantNoTimeout() {
	s.space.t.Helper()
	if count := s.timedOut.Load(); count > 0 {
		s.space.t.Errorf("%d writes have timed out meanwhile", count)
	}
}

// SuspendWhileBusy suspends an object whose pass may be hanging, and returns once its controller has seen that.
// For that it adds a suspended copy, which reaches the controller later by the same watch.
func (s *Space) SuspendWhileBusy(ref string) {
	s.t.Helper()
	s.Annotate(ref, core.SuspendAnnotation, "test")
	marker := s.Named(ref + "-marker")
	marker.Object["spec"] = s.Live(ref).Object["spec"]
	marker.SetAnnotations(map[string]string{core.SuspendAnnotation: "test"})
	s.check(s.env.Client.Create(s.t.Context(), marker))
	s.AwaitEvent(marker.GetName(), "Suspended")
}
