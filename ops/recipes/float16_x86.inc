// F16C's conversions. They treat a NaN's payload in their own way, so a run that has one is left to
// the portable code.

void Float16sToFloats(const uint16_t* in, int64_t count, float* out) {
  int64_t done = 0;
  __m256 nans = _mm256_setzero_ps();
  for (; done + 8 <= count; done += 8) {
    const __m256 wide =
        _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(in + done)));
    nans = _mm256_or_ps(nans, _mm256_cmp_ps(wide, wide, _CMP_UNORD_Q));
    _mm256_storeu_ps(out + done, wide);
  }
  if (_mm256_movemask_ps(nans) != 0) done = 0;
  eval::Float16sToFloats(in + done, count - done, out + done);
}

void FloatsToFloat16s(const float* in, int64_t count, uint16_t* out) {
  int64_t done = 0;
  __m256 nans = _mm256_setzero_ps();
  for (; done + 8 <= count; done += 8) {
    const __m256 wide = _mm256_loadu_ps(in + done);
    nans = _mm256_or_ps(nans, _mm256_cmp_ps(wide, wide, _CMP_UNORD_Q));
    _mm_storeu_si128(reinterpret_cast<__m128i*>(out + done),
                     _mm256_cvtps_ph(wide, _MM_FROUND_TO_NEAREST_INT));
  }
  if (_mm256_movemask_ps(nans) != 0) done = 0;
  eval::FloatsToFloat16s(in + done, count - done, out + done);
}
