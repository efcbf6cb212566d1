compat_files = sparse_project.get_variable('compat_files')
compat_build_dir = meson.project_build_root() / 'subprojects/lacuna-sparse/compat'
ptx_driver = {'LD_LIBRARY_PATH': meson.project_build_root() / 'tests/ptx_emulator'}
amd_driver = {'LD_LIBRARY_PATH': meson.project_build_root() / 'tests/amd_emulator'}

api_includes = include_directories('../../sparse/compat')
api_dep = declare_dependency(include_directories: api_includes,
  dependencies: [sparse_dep, math_dep, dl_dep],
  link_with: static_library('dropin-api', 'api.c', include_directories: api_includes,
    dependencies: sparse_dep))

bench_calls = executable('bench_calls', 'bench_calls.c', dependencies: [api_dep, verify_dep])
benchmark('dropin_calls', bench_calls, args: [compat_build_dir, '--captured'],
  env: ptx_driver, depends: [compat_files, ptx_emulator])

fixture_deps = [api_dep, verify_dep, cmocka_dep]
fixture = static_library('dropin-fixture', 'fixture.c', dependencies: fixture_deps)

# The drop-in, then the device and its variables.
runs = [
  ['hip', 'cpu', {'LACUNA_DEVICE': 'cpu'}],
  ['cuda', 'cpu', {'LACUNA_DEVICE': 'cpu'}],
  ['cuda', 'sm_90', ptx_driver + {'LACUNA_DEVICE': ''}],
  ['hip', 'sm_90', ptx_driver + {'LACUNA_DEVICE': 'cuda:0'}],
]
if not get_option('hip').disabled()
  foreach arch : ['gfx942', 'gfx950']
    runs += [['hip', arch, amd_driver + {'LACUNA_DEVICE': 'hip:0', 'LACUNA_EMULATOR_ARCH': arch}]]
  endforeach
endif
foreach name : ['objects', 'random', 'clients']
  program = executable('test_dropin_' + name, f'test_@name@.c', link_with: fixture,
    dependencies: fixture_deps)
  foreach run : runs
    test('dropin_@0@_@1@_on_@2@'.format(name, run[0], run[1]), program,
      args: [compat_build_dir, run[0]], env: run[2], timeout: 300,
      suite: run[1] == 'gfx950' ? ['dropins', 'exhaustive'] : ['dropins'],
      depends: [compat_files, ptx_emulator, amd_emulator])
  endforeach
endforeach

hipsparselt_dep = sparse_project.get_variable('hipsparselt_dep')
client = executable('hipsparselt_client', 'client.c', dependencies: hipsparselt_dep)
test('dropin_programs', executable('test_dropin_programs', 'test_programs.c',
    '../command/files.c', '../command/shell.c', include_directories: '../command',
    dependencies: command_test_deps),
  args: [command, client, compat_build_dir], depends: [compat_files, amd_emulator],
  env: {'LACUNA_EMULATOR_ARCH': '', # no GPU, though Meson puts the emulator on the loader's path
        'AMD_EMULATOR': get_option('hip').disabled() ? '' : amd_driver['LD_LIBRARY_PATH']},
  suite: 'dropins', timeout: 300)

# The compiler finds cusparseLt.h through CPATH.
test('dropin_headers', executable('test_dropin_headers', 'test_headers.c',
    include_directories: '../command/cxx', dependencies: [fixture_deps, hipsparselt_dep],
    c_args: import('fs').is_dir(toolkit) ? ['-isystem', toolkit] : []),
  suite: 'dropins')
