package localcluster

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// StandInUser is the user whose requests come from the stand-in for a node.
const StandInUser = "node-stand-in"

// Annotations that change what the stand-in does.
const (
	// StandInFails has a Deployment's rollout exceed its deadline at once.
	StandInFails = "stand-in.test/fails"
	// StandInTakes is how long a workload takes, such as "2s".
	StandInTakes = "stand-in.test/takes"
)

// StartNodeStandIn starts a stand-in for a node, which lasts as long as the context. It runs nothing: it marks each new
// generation of a Deployment, StatefulSet or DaemonSet as rolled out, and each Job as complete, in one namespace or, given
// "", in all. A status that somebody else wrote for the current generation stays, so a test can break a workload.
func (c *Cluster) StartNodeStandIn(ctx context.Context, namespace string) error {
	config, err := c.UserConfig(StandInUser, "system:masters")
	if err != nil {
		return err
	}
	clients, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	finish := func(object any) {
		err := markRolledOut(ctx, clients, object.(runtime.Object).DeepCopyObject())
		// After a conflict, the watch brings the newer version.
		if err != nil && ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			utilruntime.HandleErrorWithContext(ctx, err, "The stand-in for a node cannot write a status")
		}
	}
	handle := func(object any) {
		if delay, err := time.ParseDuration(object.(metav1.Object).GetAnnotations()[StandInTakes]); err == nil {
			time.AfterFunc(delay, func() { finish(object) })
		} else {
			finish(object)
		}
	}
	factory := informers.NewSharedInformerFactoryWithOptions(clients, time.Minute, informers.WithNamespace(namespace))
	for _, informer := range []cache.SharedIndexInformer{
		factory.Apps().V1().Deployments().Informer(), factory.Apps().V1().StatefulSets().Informer(),
		factory.Apps().V1().DaemonSets().Informer(), factory.Batch().V1().Jobs().Informer(),
	} {
		handlers := cache.ResourceEventHandlerFuncs{AddFunc: handle, UpdateFunc: func(_, object any) { handle(object) }}
		if _, err := informer.AddEventHandler(handlers); err != nil {
			return err
		}
	}
	factory.Start(ctx.Done())
	return nil
}

func markRolledOut(ctx context.Context, clients kubernetes.Interface, object runtime.Object) (err error) {
	options := metav1.UpdateOptions{FieldManager: StandInUser}
	switch o := object.(type) {
	case *appsv1.Deployment:
		if o.Status.ObservedGeneration != o.Generation {
			o.Status = rolledOutDeployment(o.Generation, *o.Spec.Replicas)
			if metav1.HasAnnotation(o.ObjectMeta, StandInFails) {
				o.Status = failedDeployment(o.Generation)
			}
			_, err = clients.AppsV1().Deployments(o.Namespace).UpdateStatus(ctx, o, options)
		}
	case *appsv1.StatefulSet:
		if n := *o.Spec.Replicas; o.Status.ObservedGeneration != o.Generation {
			o.Status = appsv1.StatefulSetStatus{
				ObservedGeneration: o.Generation, CurrentRevision: o.Name, UpdateRevision: o.Name,
				Replicas: n, ReadyReplicas: n, CurrentReplicas: n, UpdatedReplicas: n, AvailableReplicas: n,
			}
			_, err = clients.AppsV1().StatefulSets(o.Namespace).UpdateStatus(ctx, o, options)
		}
	case *appsv1.DaemonSet:
		if o.Status.ObservedGeneration != o.Generation {
			o.Status = appsv1.DaemonSetStatus{
				ObservedGeneration: o.Generation, DesiredNumberScheduled: 1, CurrentNumberScheduled: 1,
				UpdatedNumberScheduled: 1, NumberReady: 1, NumberAvailable: 1,
			}
			_, err = clients.AppsV1().DaemonSets(o.Namespace).UpdateStatus(ctx, o, options)
		}
	case *batchv1.Job:
		if suspended := o.Spec.Suspend != nil && *o.Spec.Suspend; !suspended && equality.Semantic.DeepEqual(o.Status, batchv1.JobStatus{}) {
			o.Status = completedJob()
			_, err = clients.BatchV1().Jobs(o.Namespace).UpdateStatus(ctx, o, options)
		}
	}
	return err
}

func rolledOutDeployment(generation int64, replicas int32) appsv1.DeploymentStatus {
	return appsv1.DeploymentStatus{
		ObservedGeneration: generation, Replicas: replicas, UpdatedReplicas: replicas, ReadyReplicas: replicas, AvailableReplicas: replicas,
		Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, Reason: "MinimumReplicasAvailable"},
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		},
	}
}

func failedDeployment(generation int64) appsv1.DeploymentStatus {
	return appsv1.DeploymentStatus{
		ObservedGeneration: generation,
		Conditions: []appsv1.DeploymentCondition{
			{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionFalse, Reason: "ProgressDeadlineExceeded"},
		},
	}
}

func completedJob() batchv1.JobStatus {
	now := metav1.Now()
	return batchv1.JobStatus{
		StartTime: &now, CompletionTime: &now, Succeeded: 1,
		Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue},
			{Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
		},
	}
}
