package health

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
)

const podsToRead = 50

// podSelector returns the selector for a workload's pods, or "".
func podSelector(obj *unstructured.Unstructured) string {
	if group := obj.GroupVersionKind().Group; group != "apps" && group != "batch" {
		return ""
	}
	raw, found, _ := unstructured.NestedMap(obj.Object, "spec", "selector")
	var selector metav1.LabelSelector
	if !found || runtime.DefaultUnstructuredConverter.FromUnstructured(raw, &selector) != nil {
		return ""
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return ""
	}
	return parsed.String()
}

// podProblem says what is wrong with the first pod that is unhealthy. It is only
// an explanation, so pods that cannot be read give "".
func podProblem(ctx context.Context, client dynamic.Interface, namespace, selector string) string {
	pods := client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(namespace)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: selector, Limit: podsToRead})
	if err != nil {
		return ""
	}
	for _, item := range list.Items {
		var pod corev1.Pod
		if runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &pod) != nil || pod.DeletionTimestamp != nil {
			continue
		}
		if problem := ExplainPod(pod.Status); problem != "" {
			return fmt.Sprintf("pod %s: %s", pod.Name, problem)
		}
	}
	return ""
}

// ExplainPod says what is wrong with a pod, or gives "". It holds nothing that the pod's programs wrote.
func ExplainPod(status corev1.PodStatus) string {
	for _, condition := range status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition.Reason + ": " + condition.Message
		}
	}
	for _, containers := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for _, container := range containers {
			if problem := containerProblem(container); problem != "" {
				return "container " + container.Name + " " + problem
			}
		}
	}
	return ""
}

// containerProblem leaves out termination messages: they are the program's own
// output, and can hold anything.
func containerProblem(container corev1.ContainerStatus) string {
	waiting, ended := container.State.Waiting, container.State.Terminated
	exit := ended
	if exit == nil {
		exit = container.LastTerminationState.Terminated
	}
	switch {
	case container.Ready || ended != nil && ended.ExitCode == 0 && container.RestartCount == 0:
		return ""
	case waiting != nil && waiting.Reason != "CrashLoopBackOff":
		return fmt.Sprintf("is in %s %s", waiting.Reason, waiting.Message)
	case exit != nil && (waiting != nil || container.RestartCount > 0):
		return fmt.Sprintf("is in CrashLoopBackOff (%s, exit code %d)", exit.Reason, exit.ExitCode)
	case exit != nil:
		return fmt.Sprintf("ended (%s, exit code %d)", exit.Reason, exit.ExitCode)
	case waiting != nil:
		return "is in " + waiting.Reason
	}
	return "runs but is not ready"
}
