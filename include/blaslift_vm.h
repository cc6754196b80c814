/* Element-wise functions under the names of MKL's vector math. Link -lblaslift_vm; it is not for preloading.
 *
 * Each sets y[i] from x[i] for every i below n, and does nothing where n is not positive. y may be x, but must not
 * overlap it otherwise. Any thread may call them. */
#ifndef BLASLIFT_VM_H
#define BLASLIFT_VM_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

void vsSqr(int n, const float *x, float *y);
void vsExp(int n, const float *x, float *y);
void vsLn(int n, const float *x, float *y);
void vsTanh(int n, const float *x, float *y);

void vdSqr(int n, const double *x, double *y);
void vdExp(int n, const double *x, double *y);
void vdLn(int n, const double *x, double *y);
void vdTanh(int n, const double *x, double *y);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
