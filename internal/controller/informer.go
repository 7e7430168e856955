package controller

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// newInformer makes the manager's informers list anew after a watch has broken off. Left alone they would resume at their
// last resourceVersion. A server whose etcd was restored accepts that, and says nothing until it has counted that far again.
func newInformer(
	source toolscache.ListerWatcher, obj runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	server := toolscache.ToListerWatcherWithContext(source)
	// watchEnds is when the last watch was to time out. Only the informer's one goroutine uses it.
	var watchEnds time.Time
	return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.ResourceVersion, watchEnds = "", time.Time{}
			return server.ListWithContext(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (kwatch.Interface, error) {
			if isList := options.SendInitialEvents != nil; isList {
				options.ResourceVersion = ""
			} else if time.Now().Before(watchEnds) {
				return nil, apierrors.NewResourceExpired("the last watch broke off")
			}
			watchEnds = time.Now().Add(time.Duration(*options.TimeoutSeconds) * time.Second)
			return server.WatchWithContext(ctx, options)
		},
	}, obj, resync, indexers)
}
