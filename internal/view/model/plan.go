package model

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/delivery/planpages"
)

// Plan returns an app's whole plan, or nil. After an error it returns the part that the status has.
func (c *Client) Plan(ctx context.Context, app *unstructured.Unstructured) (*core.Plan, error) {
	status := StatusOf(app)
	plan, err := planpages.Read(ctx, c.dynamic, app.GetNamespace(), &status.DeliveryStatus)
	if err != nil {
		err = fmt.Errorf("the rest of plan %s cannot be shown: %w", plan.ID, err)
	}
	return plan, err
}

// WithFailure names an app that has no plan, and the failure that may have ended one.
func WithFailure(app *unstructured.Unstructured) string {
	summary := Summarize(app)
	text := summary.String()
	if summary.State == StateFailing && summary.Ready == metav1.ConditionFalse {
		text += ", which fails: " + summary.Message
	}
	return text
}

// convertFieldDiffs gives a plan that an earlier version stored the form of today's. It stays stored while its app is suspended.
func convertFieldDiffs(plan *core.Plan) {
	for i := 0; plan != nil && i < len(plan.Objects); i++ {
		object := &plan.Objects[i]
		var lines strings.Builder
		for _, field := range object.Diff {
			if field.Before != "" {
				fmt.Fprintf(&lines, "-%s: %s\n", field.Path, field.Before)
			}
			if field.After != "" {
				fmt.Fprintf(&lines, "+%s: %s\n", field.Path, field.After)
			}
		}
		object.UnifiedDiff, object.OmittedLines = object.UnifiedDiff+lines.String(), object.OmittedLines+object.OmittedFields
		object.Diff, object.OmittedFields = nil, 0
	}
}
