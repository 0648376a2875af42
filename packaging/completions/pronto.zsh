#compdef pronto

_arguments -A '-*' \
  '(- *)--home=-[print a folder for JAVA_HOME that runs on Pronto]::folder:_directories' \
  '-jar[run a jar]:jar:_files -g "*.jar(-.)"' \
  {-m,--module}'[run a module]:module' \
  {-cp,-classpath,--class-path}'[where classes are]:class path:_sequence -s \: _files' \
  {-p,--module-path}'[where modules are]:module path:_sequence -s \: _files' \
  '--source[run a source file of this Java version]:version' \
  '*'--add-{modules,opens,exports,reads}'[change the module graph]:specification' \
  '*--enable-native-access[let modules call native code]:modules' \
  '--enable-preview[allow preview features]' \
  '--list-modules[list the modules]' \
  {-d,--describe-module}'[describe a module]:module' \
  '--dry-run[load the main class without running it]' \
  '*-D-[set a system property]:name=value' \
  '*-ea[enable assertions]' \
  '*-da[disable assertions]' \
  '-Xms-[initial heap size]:size' \
  '-Xmx-[maximum heap size]:size' \
  '-Xss-[stack size]:size' \
  '-Xshare\:off[use no cache]' \
  '(- *)'{-version,--version}'[print the version]' \
  '(- *)'{--help,--help-extra}'[list options]' \
  '*:file:_files'
