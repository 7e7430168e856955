package apply

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ErrTerminating says that the old object is deleted, but finalizers still hold it.
var ErrTerminating = errors.New("the old object is still terminating")

var (
	// The wordings of built-in validation, and the usual ones of a CRD's CEL rules.
	immutableWording = regexp.MustCompile(`(?i)\bimmutable\b|may not change|cannot change|` +
		`(can ?not|can't|may not|must not) be (changed|modified|updated)|updates to .* (are|is) forbidden`)
	quotedText = regexp.MustCompile(`"(\\.|[^"\\])*"`)
)

// saysImmutable reports whether the kind's own validation calls a field immutable. A refusal by an admission
// webhook or policy never counts, however it is worded: to delete the object would be a way around it.
func saysImmutable(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || refusal.ErrStatus.Details == nil || strings.HasPrefix(refusal.ErrStatus.Message, "admission webhook ") {
		return false
	}
	return slices.ContainsFunc(refusal.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool {
		// A policy's cause has no type. Quoted text holds the user's names and values.
		return cause.Type != "" && immutableWording.MatchString(quotedText.ReplaceAllString(cause.Message, ""))
	})
}

// checkReplacement returns the error, if any, that creating item anew would meet.
// The server validates before it notices that the name is taken.
func (a *Applier) checkReplacement(ctx context.Context, item Item) error {
	replacement, _ := a.payload(item, nil)
	_, err := a.Target.Endpoint(item.Location).Create(ctx, replacement, metav1.CreateOptions{
		DryRun: []string{metav1.DryRunAll}, FieldManager: a.FieldManager, FieldValidation: metav1.FieldValidationStrict,
	})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (a *Applier) recreate(ctx context.Context, change Change) (*unstructured.Unstructured, error) {
	item := change.Item
	err := a.Target.Endpoint(item.Location).Delete(ctx, item.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &change.UID, ResourceVersion: &change.Version},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	live, err := a.Target.Read(ctx, item.Location)
	if err != nil {
		return nil, err
	}
	if live != nil && live.GetUID() == change.UID {
		return live, ErrTerminating
	}
	replacement, _ := a.payload(item, nil)
	return a.send(ctx, item, replacement, false)
}
