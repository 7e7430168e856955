package main

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

const approvalKey = "fairlead.dev/approve"

// approveAll approves every plan, as a trusting person would. That includes the prune guard's.
func (s *story) approveAll(live snapshot) (err error) {
	for name, object := range live {
		if !s.awaitsWindows || !s.model.hasWindow(name) {
			err = errors.Join(err, s.approve(name, object))
		}
	}
	return err
}

// approveSome approves about half of what waits in Manual mode, so that other plans are overtaken.
func (s *story) approveSome() {
	for _, p := range s.model.production {
		if s.random.IntN(2) == 0 || !p.manual {
			continue
		}
		// While the API server is down, the plan just waits on.
		if object, err := s.client.Resource(resourceOf(p.kind)).Namespace(s.name).Get(s.ctx, p.name, metav1.GetOptions{}); err == nil {
			_ = s.approve(p.id, object)
		}
	}
}

// approve allows only the versions that the plan shows.
func (s *story) approve(name id, object *unstructured.Unstructured) error {
	plan := field(object, "status", "plan", "id")
	if plan == "" || plan == object.GetAnnotations()[approvalKey] {
		return nil
	}
	for _, step := range entries(object, "status", "plan", "objects") {
		if step["action"] == "Create" {
			s.rollouts.approve(fmt.Sprint(step["name"]))
		}
	}
	s.seen.add("approvals")
	s.tell("approve %s's plan %s", name, plan)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, approvalKey, plan)
	objects := s.client.Resource(resourceOf(name.kind)).Namespace(s.name)
	_, err := objects.Patch(s.ctx, name.name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
