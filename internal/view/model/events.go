package model

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"

	"fairlead.dev/api/core"
)

var eventResource = corev1.SchemeGroupVersion.WithResource("events")

// Event is something that happened to one of Fairlead's objects.
type Event struct {
	Object  Ref       `json:"object"`
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
	Count   int32     `json:"count"`
}

// Events returns the events of Fairlead's objects, oldest first. An empty field of ref matches everything.
func (c *Client) Events(ctx context.Context, ref Ref) ([]Event, error) {
	list, err := c.dynamic.Resource(eventResource).Namespace(ref.Namespace).List(ctx, eventsOf(ref))
	if err != nil {
		return nil, err
	}
	var events []Event
	for _, item := range list.Items {
		var raw corev1.Event
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &raw); err != nil {
			return nil, err
		}
		if core.IsFairleadGroup(raw.InvolvedObject.GroupVersionKind().Group) {
			events = append(events, eventFrom(&raw))
		}
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	return events, nil
}

func eventsOf(ref Ref) metav1.ListOptions {
	wanted := fields.Set{}
	if ref.Kind != "" {
		wanted["involvedObject.kind"] = ref.Kind
	}
	if ref.Name != "" {
		wanted["involvedObject.name"] = ref.Name
	}
	return metav1.ListOptions{FieldSelector: wanted.AsSelector().String()}
}

func eventFrom(raw *corev1.Event) Event {
	about := raw.InvolvedObject
	event := Event{
		Object: Ref{Kind: about.Kind, Namespace: about.Namespace, Name: about.Name},
		Time:   cmp.Or(raw.LastTimestamp.UTC(), raw.EventTime.UTC(), raw.CreationTimestamp.UTC()),
		Type:   raw.Type, Reason: raw.Reason, Message: raw.Message, Count: max(raw.Count, 1),
	}
	if raw.Series != nil {
		event.Time, event.Count = raw.Series.LastObservedTime.UTC(), raw.Series.Count
	}
	return event
}
