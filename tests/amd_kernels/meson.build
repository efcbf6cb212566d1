if get_option('hip').disabled()
  subdir_done()
endif

amd_kernels_test = executable('test_amd_kernels', 'test_amd_kernels.c',
  include_directories: include_directories('../../sparse/tests'),
  link_with: sparse_project.get_variable('support'),
  link_args: '-Wl,--wrap=lacuna_launch',
  dependencies: [sparse_project.get_variable('test_deps'), amd_emulator_dep])

first_seed = 0
foreach arch : ['gfx942', 'gfx950', 'gfx1200', 'gfx1201']
  emulated = environment({
    'CUDA_VISIBLE_DEVICES': '',
    'LACUNA_EMULATOR_ARCH': arch,
    'LACUNA_TEST_DEVICE': 'hip:0',
    'LACUNA_TEST_SEED': first_seed.to_string(),
  })
  emulated.prepend('LD_LIBRARY_PATH', meson.current_build_dir() / '../amd_emulator')
  test('amd_kernels_' + arch, amd_kernels_test, env: emulated, timeout: 900,
    suite: arch == 'gfx942' ? ['amd_emulated'] : ['amd_emulated', 'exhaustive'])
  first_seed += 60
endforeach
