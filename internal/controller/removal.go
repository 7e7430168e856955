package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	rbacapply "k8s.io/client-go/applyconfigurations/rbac/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	typedrbacv1 "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/controller/fence"
	"fairlead.dev/internal/controller/watch"
)

const (
	// The API server accepts a terminating ServiceAccount's token for a minute.
	removalTimeout = 55 * time.Second
	holdRetry      = 30 * time.Second
)

// removal lets `kubectl delete` of the whole install end by itself. That deletes the CRDs, and the controller's account
// and rights a moment later, so the finalizers on Fairlead's objects would stay for ever. A running controller therefore
// keeps its account with a finalizer, and has a small role that is no part of the manifests and goes with the namespace.
type removal struct {
	process *Process
	account string
	core    typedcorev1.CoreV1Interface
	rbac    typedrbacv1.RbacV1Interface
}

// runUntilRemoved runs the manager until ctx ends or account is deleted, and then does what a removal needs.
func runUntilRemoved(ctx context.Context, process *Process, account string) (err error) {
	if account == "" || len(process.Finalizers.Resources) == 0 {
		return process.Manager.Start(ctx)
	}
	r := &removal{process: process, account: account}
	if r.core, err = typedcorev1.NewForConfig(process.Config); err != nil {
		return err
	}
	if r.rbac, err = typedrbacv1.NewForConfig(process.Config); err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	held := make(chan struct{})
	go func() {
		defer close(held)
		defer stop()
		r.holdAccount(running)
	}()
	err = process.Manager.Start(running)
	stop()
	<-held
	ctx, cancel := context.WithTimeout(fence.WithoutLease(context.WithoutCancel(ctx)), removalTimeout)
	defer cancel()
	return errors.Join(err, r.finish(ctx))
}

type accountState struct{ terminating, held bool }

// holdAccount returns when ctx ends or the account is being deleted. It puts back the finalizer that a stopping replica takes off.
func (r *removal) holdAccount(ctx context.Context) {
	sub, woken := watch.NewSignalled()
	defer sub.Release()
	pool := watch.NewMetadataPool(r.process.Clients, func(obj metav1.Object) accountState {
		return accountState{obj.GetDeletionTimestamp() != nil, slices.Contains(obj.GetFinalizers(), core.Finalizer)}
	}, func(before, after accountState) (bool, time.Duration) { return before != after, 0 })
	scope := watch.Scope{Resource: corev1.SchemeGroupVersion.WithResource("serviceaccounts"), Namespace: r.process.Namespace, Name: r.account}
	for ctx.Err() == nil {
		var again <-chan time.Time
		view, _ := pool.Feed(ctx, sub, scope).Get(sub, types.NamespacedName{Namespace: scope.Namespace, Name: scope.Name})
		if view.Item.terminating {
			return
		}
		if view.Found && !view.Item.held {
			if err := r.hold(ctx); err != nil && ctx.Err() == nil {
				r.process.Manager.GetLogger().Error(err, "cannot prepare for a removal by kubectl delete; fairlead uninstall works without that")
				again = time.After(holdRetry)
			}
		}
		select {
		case <-ctx.Done():
		case <-woken:
		case <-again:
		}
	}
}

// hold makes the role first, since without it the finalizer could never be taken off.
func (r *removal) hold(ctx context.Context) error {
	namespace, err := r.core.Namespaces().Get(ctx, r.process.Namespace, metav1.GetOptions{})
	if err != nil {
		return err
	}
	name, labels := core.RemovalRole(r.account), map[string]string{core.PartOfLabel: core.PartOfFairlead}
	owner := metaapply.OwnerReference().WithAPIVersion("v1").WithKind("Namespace").WithName(namespace.Name).WithUID(namespace.UID)
	rule := func(group, resource string, verbs ...string) *rbacapply.PolicyRuleApplyConfiguration {
		return rbacapply.PolicyRule().WithAPIGroups(group).WithResources(resource).WithVerbs(verbs...)
	}
	role := rbacapply.ClusterRole(name).WithLabels(labels).WithOwnerReferences(owner).WithRules(
		rule("", "namespaces", "get").WithResourceNames(namespace.Name),
		rule("", "serviceaccounts", "get", "list", "watch", "patch").WithResourceNames(r.account),
		rule("", "events", "create"))
	for _, resource := range r.process.Finalizers.Resources {
		role.WithRules(rule(resource.Group, resource.Resource, "list", "patch"))
	}
	binding := rbacapply.ClusterRoleBinding(name).WithLabels(labels).WithOwnerReferences(owner).
		WithRoleRef(rbacapply.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind("ClusterRole").WithName(name)).
		WithSubjects(rbacapply.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(namespace.Name).WithName(r.account))
	options := metav1.ApplyOptions{FieldManager: core.LifecycleFieldManager, Force: true}
	if _, err := r.rbac.ClusterRoles().Apply(ctx, role, options); err != nil {
		return err
	}
	if _, err := r.rbac.ClusterRoleBindings().Apply(ctx, binding, options); err != nil {
		return err
	}
	return r.editFinalizers(ctx, controllerutil.AddFinalizer)
}

// finish always lets the account go, so that it cannot hang once the controller is no longer there.
func (r *removal) finish(ctx context.Context) error {
	account, err := r.core.ServiceAccounts(r.process.Namespace).Get(ctx, r.account, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("asking whether Fairlead is being removed: %w", err)
	}
	namespace, err := r.core.Namespaces().Get(ctx, r.process.Namespace, metav1.GetOptions{})
	if account.DeletionTimestamp != nil || err == nil && namespace.DeletionTimestamp != nil {
		r.process.Manager.GetLogger().Info("Fairlead is being removed; letting its objects go, and leaving what they have applied")
		err = r.process.Finalizers.Release(ctx, r.process.Namespace)
	}
	return errors.Join(err, client.IgnoreNotFound(r.editFinalizers(ctx, controllerutil.RemoveFinalizer)))
}

func (r *removal) editFinalizers(ctx context.Context, edit func(client.Object, string) bool) error {
	accounts := r.core.ServiceAccounts(r.process.Namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		account, err := accounts.Get(ctx, r.account, metav1.GetOptions{})
		if err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(account.DeepCopy(), client.MergeFromWithOptimisticLock{})
		if !edit(account, core.Finalizer) {
			return nil
		}
		data, err := patch.Data(account)
		if err == nil {
			_, err = accounts.Patch(ctx, r.account, patch.Type(), data, metav1.PatchOptions{FieldManager: core.LifecycleFieldManager})
		}
		return err
	})
}
