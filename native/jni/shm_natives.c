#include "../transport/shm/packet_rings.h"
#include "natives.h"

static jlong shmTakeRings(JNIEnv *env, jclass type, jlong endpoint) {
    return rr_handle(0, shm_packet_rings_take(rr_pointer(endpoint)));
}

static jint shmSide(JNIEnv *env, jclass type, jlong endpoint) {
    return shm_packet_rings_side(rr_pointer(endpoint));
}

static void shmWakePeer(JNIEnv *env, jclass type, jlong endpoint) {
    shm_packet_rings_wake_peer(rr_pointer(endpoint));
}

static void shmTrim(JNIEnv *env, jclass type, jlong endpoint) {
    shm_packet_rings_trim(rr_pointer(endpoint));
}

jint rr_register_shm(JNIEnv *env, jclass natives) {
    static const JNINativeMethod methods[] = {
        RR_NATIVE(shmTakeRings, "(J)J"),
        RR_NATIVE(shmSide, "(J)I"),
        RR_NATIVE(shmWakePeer, "(J)V"),
        RR_NATIVE(shmTrim, "(J)V"),
    };
    return (*env)->RegisterNatives(env, natives, methods, RR_COUNT(methods));
}
