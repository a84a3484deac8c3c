#include "../poller/poller.h"
#include "natives.h"

#include <errno.h>
#include <semaphore.h>

/* Lives on the starter's stack until `attached` is posted. */
struct launch {
    JavaVM *vm;
    jobject body;
    jmethodID run;
    char name[64];
    sem_t attached;
    int error;
};

static void *run_attached(void *argument) {
    struct launch *shared = argument;
    JavaVM *vm = shared->vm;
    jobject body = shared->body;
    jmethodID run = shared->run;
    JNIEnv *env = NULL;
    JavaVMAttachArgs arguments = {.version = JNI_VERSION_1_8, .name = shared->name};
    int error = (*vm)->AttachCurrentThreadAsDaemon(vm, (void **)&env, &arguments);
    rr_thread_name(shared->name);
    shared->error = error == JNI_OK ? 0 : -EAGAIN;
    (void)sem_post(&shared->attached);
    if (error == JNI_OK) {
        (*env)->CallVoidMethod(env, body, run);
        if ((*env)->ExceptionCheck(env)) {
            (*env)->ExceptionDescribe(env);
        }
        (*env)->DeleteGlobalRef(env, body);
        (void)(*vm)->DetachCurrentThread(vm);
    }
    return NULL;
}

static jint threadStart(JNIEnv *env, jclass type, jobject body, jbyteArray name, jint cpu) {
    struct launch launch = {0};
    rr_copy_text(env, name, launch.name, sizeof launch.name);
    launch.run = (*env)->GetMethodID(env, (*env)->GetObjectClass(env, body), "run", "()V");
    if (!launch.run || (*env)->GetJavaVM(env, &launch.vm) != JNI_OK) {
        return -EINVAL;
    }
    launch.body = (*env)->NewGlobalRef(env, body);
    if (!launch.body) {
        return -ENOMEM;
    }
    (void)sem_init(&launch.attached, 0, 0);
    int error = rr_thread_start(cpu, run_attached, &launch);
    if (!error) {
        while (sem_wait(&launch.attached) != 0) {
            /* interrupted by a signal */
        }
        error = launch.error;
    }
    (void)sem_destroy(&launch.attached);
    if (error) {
        (*env)->DeleteGlobalRef(env, launch.body);
    }
    return error;
}

static jlong pollerOpen(JNIEnv *env, jclass type) {
    struct rr_poller *poller = NULL;
    int error = rr_poller_open(&poller);
    return rr_handle(error, poller);
}

static jobject pollerRecords(JNIEnv *env, jclass type, jlong poller) {
    return (*env)->NewDirectByteBuffer(env, rr_poller_records(rr_pointer(poller)),
                                       sizeof(struct rr_poller_records));
}

static jlong pollerOpenChannel(JNIEnv *env, jclass type, jlong poller, jlong transport) {
    struct rr_event_channel *channel = NULL;
    int error = rr_poller_open_channel(rr_pointer(poller), rr_pointer(transport), &channel);
    return rr_handle(error, channel);
}

/* The JDK gives a selector's epoll set no public name. */
static jint pollerWatch(JNIEnv *env, jclass type, jlong poller, jobject selector) {
    jfieldID set = (*env)->GetFieldID(env, (*env)->GetObjectClass(env, selector), "epfd", "I");
    if (!set) {
        (*env)->ExceptionClear(env);
        return -EOPNOTSUPP;
    }
    return rr_poller_watch_sockets(rr_pointer(poller), (*env)->GetIntField(env, selector, set));
}

static jlong pollerOpenCq(JNIEnv *env, jclass type, jlong poller, jlong domain, jint depth) {
    struct rr_cq *cq = NULL;
    int error = rr_poller_open_cq(rr_pointer(poller), rr_pointer(domain), depth, &cq);
    return rr_handle(error, cq);
}

static void pollerCloseCq(JNIEnv *env, jclass type, jlong poller, jlong cq) {
    rr_poller_close_cq(rr_pointer(poller), rr_pointer(cq));
}

static void pollerPost(JNIEnv *env, jclass type, jlong poller, jint count) {
    rr_poller_post(rr_pointer(poller), count);
}

static jint pollerPoll(JNIEnv *env, jclass type, jlong poller, jint work_count, jint wait) {
    return rr_poller_poll(rr_pointer(poller), work_count, wait);
}

static jboolean pollerNextEvent(JNIEnv *env, jclass type, jlong poller) {
    return rr_poller_next_event(rr_pointer(poller));
}

static void pollerWake(JNIEnv *env, jclass type, jlong poller) {
    rr_poller_wake(rr_pointer(poller));
}

static void pollerClose(JNIEnv *env, jclass type, jlong poller) {
    rr_poller_close(rr_pointer(poller));
}

jint rr_register_poller(JNIEnv *env, jclass natives) {
    static const JNINativeMethod methods[] = {
        RR_NATIVE(threadStart, "(Ljava/lang/Runnable;[BI)I"),
        RR_NATIVE(pollerOpen, "()J"),
        RR_NATIVE(pollerRecords, "(J)Ljava/nio/ByteBuffer;"),
        RR_NATIVE(pollerOpenChannel, "(JJ)J"),
        RR_NATIVE(pollerWatch, "(JLjava/nio/channels/Selector;)I"),
        RR_NATIVE(pollerOpenCq, "(JJI)J"),
        RR_NATIVE(pollerCloseCq, "(JJ)V"),
        RR_NATIVE(pollerPost, "(JI)V"),
        RR_NATIVE(pollerPoll, "(JII)I"),
        RR_NATIVE(pollerNextEvent, "(J)Z"),
        RR_NATIVE(pollerWake, "(J)V"),
        RR_NATIVE(pollerClose, "(J)V"),
    };
    return (*env)->RegisterNatives(env, natives, methods, RR_COUNT(methods));
}
