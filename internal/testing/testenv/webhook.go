package testenv

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AddWebhook has judge asked about the requests in the namespace that match a rule. It returns a refusal, or nil.
func (s *Space) AddWebhook(rule string, judge func(*admissionv1.AdmissionRequest) *metav1.Status) {
	s.t.Helper()
	var inForce atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil {
			return
		}
		var refusal *metav1.Status
		if inForce.Store(true); review.Request.Resource.Resource != "limitranges" {
			refusal = judge(review.Request)
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: refusal == nil, Result: refusal}
		_ = json.NewEncoder(w).Encode(review)
	}))
	s.t.Cleanup(server.Close)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	s.Apply(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: @NS@}, webhooks: [{
  name: judge.test.test, admissionReviewVersions: [v1], sideEffects: None, timeoutSeconds: 30, clientConfig: {url: %q, caBundle: %s},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: @NS@}},
  rules: [%s, {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [limitranges]}]}]}`, server.URL, ca, rule))
	Eventually(s.t, func() error {
		err := s.TryApply("{apiVersion: v1, kind: LimitRange, metadata: {name: probe, namespace: @NS@}}", client.DryRunAll)
		if err == nil && !inForce.Load() {
			err = errors.New("the webhook is not in force yet")
		}
		return err
	})
}

// Unavailable is the refusal of an API server that is overloaded.
func Unavailable() *metav1.Status {
	return &metav1.Status{Code: http.StatusServiceUnavailable, Reason: metav1.StatusReasonServiceUnavailable, Message: "try again later"}
}
