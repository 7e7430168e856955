package reconciler

import (
	"context"
	"sync/atomic"
	"time"

	"fairlead.dev/helm-controller/internal/helm"
	"fairlead.dev/internal/build/helmrevision"
	"fairlead.dev/internal/redact"
)

const (
	// openTimeout keeps a silent source-controller from holding up drift repair for long.
	openTimeout = 10 * time.Second
	openRetry   = time.Minute
)

// trace follows secret values through a release's templates.
type trace struct {
	redact.Derived
	// generation is the last spec whose words were learnt, and revision the last that was checked.
	generation int64
	revision   *helm.Release
	// knowsChart says that a chart was opened. Until then, all that the spec does not explain is masked.
	knowsChart atomic.Bool
	openAt     time.Time
}

// mayHoldSecrets reports whether secret values may have gone into the newest revision, or will go into the next.
func (b *backend) mayHoldSecrets() bool {
	if uses := helmrevision.HasSecretInputs(&b.hr.Spec); uses || b.stored.Newest == nil {
		return uses
	}
	if label := b.stored.Revisions[0].SecretInputs; label != "" {
		return label == "true"
	}
	// Nothing says so for a revision that was adopted, or made by an earlier version, and the spec may have had them before.
	asWanted := b.stored.Revisions[0].UID == b.state.settled || b.want != nil && b.wantedState().Matches
	return b.newestSnapshot() != nil && b.hr.Status.LastAttemptedGeneration != b.hr.Generation && !asWanted
}

// isTracing also holds for suspects from before, which a chart may yet clear.
func (b *backend) isTracing() bool { return b.state.trace.revision != nil || b.mayHoldSecrets() }

// traceSecrets has the masks cover the stored revision. After a restart, nothing else would open the chart that holds its SOPS values.
func (b *backend) traceSecrets(ctx context.Context) {
	t := b.state.trace
	if !b.isTracing() {
		return
	}
	if t.generation != b.hr.Generation {
		t.generation = b.hr.Generation
		t.AddPublic(helmrevision.PublicInputs(b.hr, nil)...)
	}
	if b.stored.Newest == nil {
		return
	}
	if !t.knowsChart.Load() && b.want != nil && !b.Now().Before(t.openAt) {
		ctx, cancel := context.WithTimeout(ctx, openTimeout)
		defer cancel()
		// An error is for the job that needs the chart to report.
		_, _ = b.build().Open(ctx)
		t.openAt = b.Now().Add(openRetry)
	}
	if t.revision != b.stored.Newest && b.mayHoldSecrets() {
		t.revision = b.stored.Newest
		t.revision.Trace(&t.Derived)
		for id := range b.Inventory {
			t.CheckName(id.Name)
			t.CheckName(id.Namespace)
		}
	}
}
