// Package planpages keeps a plan that is too large for a status in PlanPage objects beside its app, and reads it back.
//
// The status names the pages by a digest of their content, so a reader gets the plan that it would approve, or an error.
package planpages

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"fairlead.dev/api/core"
	deliveryv1 "fairlead.dev/api/delivery/v1"
)

const (
	// pageBytes is 1 MiB in base64, and etcd takes 1.5.
	pageBytes = 768 << 10
	// maxPages bounds what one app puts into etcd, and maxJSONBytes what a reader unpacks.
	maxPages     = 8
	maxJSONBytes = 64 << 20

	ownerLabel = "delivery.fairlead.dev/owner-uid"
)

var (
	resource = deliveryv1.GroupVersion.WithResource("planpages")

	errTooLarge = fmt.Errorf("the plan takes over %d MiB, or %d MiB when compressed; split the app up, or see the change with fairlead diff",
		maxJSONBytes>>20, maxPages*pageBytes>>20)
)

// Store writes pages, as the controller itself.
type Store struct {
	Client dynamic.Interface
	// Owner is the kind of the apps.
	Owner schema.GroupVersionKind
}

// Write stores all objects of app's truncated plan, and names the pages in status.planPages, which also tells of a failure.
// It sends no request if they are stored already, unless again is true.
func (s Store) Write(ctx context.Context, app core.Deliverer, objects []core.PlannedObject, again bool) error {
	status := app.Delivery()
	content, err := json.Marshal(objects)
	if err != nil {
		return err
	}
	pages := &core.PlanPages{PlanID: status.Plan.ID, Digest: digestOf(content)}
	old := status.PlanPages
	same := old != nil && old.PlanID == pages.PlanID && old.Digest == pages.Digest
	if same && !again && (old.Problem == "" || old.Problem == errTooLarge.Error()) {
		return nil
	}
	status.PlanPages = pages
	// The old pages go first, so that an app never has two sets.
	if err = s.deleteAll(ctx, app); err == nil {
		err = s.create(ctx, app, content)
	}
	if err != nil {
		pages.Problem = err.Error()
	}
	if errors.Is(err, errTooLarge) {
		return nil
	}
	return err
}

func (s Store) create(ctx context.Context, app core.Deliverer, content []byte) error {
	if len(content) > maxJSONBytes {
		return errTooLarge
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write(content); err != nil {
		return err
	}
	if err := packer.Close(); err != nil {
		return err
	}
	if packed.Len() > maxPages*pageBytes {
		return errTooLarge
	}
	pages := app.Delivery().PlanPages
	for data := range slices.Chunk(packed.Bytes(), pageBytes) {
		page, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&deliveryv1.PlanPage{
			TypeMeta: metav1.TypeMeta{APIVersion: deliveryv1.GroupVersion.String(), Kind: deliveryv1.PlanPageKind},
			ObjectMeta: metav1.ObjectMeta{
				Name: nameOf(pages, pages.Count), Labels: map[string]string{ownerLabel: string(app.GetUID())},
				OwnerReferences: []metav1.OwnerReference{{
					APIVersion: s.Owner.GroupVersion().String(), Kind: s.Owner.Kind, Name: app.GetName(), UID: app.GetUID(),
				}},
			},
			Data: data,
		})
		if err == nil {
			options := metav1.CreateOptions{FieldManager: core.LifecycleFieldManager}
			_, err = s.Client.Resource(resource).Namespace(app.GetNamespace()).Create(ctx, &unstructured.Unstructured{Object: page}, options)
		}
		if err != nil {
			return fmt.Errorf("creating a PlanPage: %w", err)
		}
		pages.Count++
	}
	return nil
}

// DeleteObsolete deletes the pages of a plan that has ended, or that now fits. It sends no request if there are none.
func (s Store) DeleteObsolete(ctx context.Context, app core.Deliverer) error {
	status := app.Delivery()
	if status.PlanPages == nil || status.Plan != nil && status.Plan.Truncated && status.Plan.ID == status.PlanPages.PlanID {
		return nil
	}
	if err := s.deleteAll(ctx, app); err != nil {
		return err
	}
	status.PlanPages = nil
	return nil
}

// deleteAll goes by label, and so also finds pages that a crash has kept out of the status.
func (s Store) deleteAll(ctx context.Context, app core.Deliverer) error {
	owned := metav1.ListOptions{LabelSelector: ownerLabel + "=" + string(app.GetUID())}
	err := s.Client.Resource(resource).Namespace(app.GetNamespace()).DeleteCollection(ctx, metav1.DeleteOptions{}, owned)
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting PlanPages: %w", err)
	}
	return nil
}

// Read returns the plan of a status with nothing left out, or nil if it has none. After an error it returns the plan as the status has it.
func Read(ctx context.Context, client dynamic.Interface, namespace string, status *core.DeliveryStatus) (*core.Plan, error) {
	plan, pages := status.Plan, status.PlanPages
	switch {
	case plan == nil || !plan.Truncated:
		return plan, nil
	case pages == nil || pages.PlanID != plan.ID:
		return plan, errors.New("the controller has not stored it yet")
	case pages.Problem != "":
		return plan, errors.New(pages.Problem)
	}
	var packed bytes.Buffer
	for number := range min(pages.Count, maxPages) {
		var page deliveryv1.PlanPage
		found, err := client.Resource(resource).Namespace(namespace).Get(ctx, nameOf(pages, number), metav1.GetOptions{})
		if err == nil {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &page)
		}
		if apierrors.IsNotFound(err) {
			return plan, fmt.Errorf("%w; if the plan still waits, request a reconcile to have it stored again", err)
		} else if err != nil {
			return plan, err
		}
		packed.Write(page.Data)
	}
	content, err := unpack(&packed)
	if err != nil || digestOf(content) != pages.Digest {
		return plan, errors.New("its PlanPages do not match status.planPages.digest; request a reconcile to have them stored again")
	}
	whole := *plan
	whole.Objects, whole.Truncated = nil, false
	if err := json.Unmarshal(content, &whole.Objects); err != nil {
		return plan, err
	}
	return &whole, nil
}

func unpack(packed io.Reader) ([]byte, error) {
	unpacker, err := gzip.NewReader(packed)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(unpacker, maxJSONBytes))
}

func digestOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func nameOf(pages *core.PlanPages, number int) string {
	return fmt.Sprintf("%s-%.8s-%d", pages.PlanID, pages.Digest, number+1)
}
