package testenv

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"fairlead.dev/api/core"
)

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
	var inForce atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil {
			return
		}
		if inForce.Store(true); strings.HasPrefix(review.Request.Name, prefix) && !*review.Request.DryRun {
			stall.waiting.Add(1)
			select {
			case <-stall.released:
			case <-r.Context().Done():
				stall.timedOut.Add(1)
			}
			stall.waiting.Add(-1)
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_ = json.NewEncoder(w).Encode(review)
	}))
	s.t.Cleanup(server.Close)
	s.t.Cleanup(stall.Release)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	s.Apply(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: stall-@NS@},
  webhooks: [{name: stall.test.test, admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: 30,
    clientConfig: {url: %q, caBundle: %s}, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: @NS@}},
    rules: [{operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}]}`, server.URL, ca))
	Eventually(s.t, func() error {
		err := s.TryApply("{apiVersion: v1, kind: ConfigMap, metadata: {name: probe, namespace: @NS@}}", client.DryRunAll)
		if err == nil && !inForce.Load() {
			err = errors.New("the webhook is not in force yet")
		}
		return err
	})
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

// WantNoTimeout fails the test if the API server has given up on a write.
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
